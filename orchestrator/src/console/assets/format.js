// Numbers, times and codes as people read them.

const NUMBERS = new Intl.NumberFormat("en");
const DATES = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const DISTANCES = new Intl.RelativeTimeFormat("en");

/** @type {[Intl.RelativeTimeFormatUnit, number][]} */
const UNIT_SECONDS = [
  ["year", 31_536_000],
  ["month", 2_592_000],
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
];

/** @param {number} value */
export function number(value) {
  return NUMBERS.format(value);
}

/**
 * @param {number} value
 * @param {string} noun
 */
export function count(value, noun) {
  return `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** @param {number} ms */
export function duration(ms) {
  return ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(ms < 10_000 ? 2 : 1)} s`;
}

/** @param {string} time */
export function date(time) {
  return DATES.format(new Date(time));
}

/**
 * Such as "in 3 days" or "2 hours ago".
 * @param {string} time
 */
export function distance(time) {
  const seconds = (Date.parse(time) - Date.now()) / 1000;
  const fits = UNIT_SECONDS.find(([unit, size]) => Math.abs(seconds) >= (unit === "minute" ? 1 : 2) * size);
  if (!fits) return seconds > 1 ? "in under a minute" : "just now";
  return DISTANCES.format(Math.round(seconds / fits[1]), fits[0]);
}

/**
 * A code such as `address_denied`, in words.
 * @param {string} code
 */
export function words(code) {
  const text = code.replaceAll("_", " ").replace(/\b(http|dns|tls|ip|pdf)\b/g, (it) => it.toUpperCase());
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * The parts that are there, with dots between them.
 * @param {(string | number | false | null | undefined)[]} parts
 */
export function dotted(...parts) {
  return parts.filter(Boolean).join(" · ");
}

/**
 * People type an address without its scheme.
 * @param {string} typed
 */
export function webAddress(typed) {
  return /^[a-z][a-z\d+.-]*:\/\//i.test(typed.trim()) ? typed.trim() : `https://${typed.trim()}`;
}
