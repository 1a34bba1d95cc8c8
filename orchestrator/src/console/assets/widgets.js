// The parts that views are put together from.

import { fill, h, newId } from "./dom.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {"good" | "warn" | "bad" | "plain" | "info"} Tone */

/**
 * @param {string} label
 * @param {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} control
 * @param {string} [hint]
 */
export function field(label, control, hint) {
  control.id = newId();
  const help = hint && h("small", { id: newId() }, hint);
  if (help) control.setAttribute("aria-describedby", help.id);
  return h("div", "field", h("label", { htmlFor: control.id }, label), control, help);
}

/** @param {Partial<HTMLInputElement>} [properties] */
export function input(properties) {
  return h("input", { autocomplete: "off", spellcheck: false, ...properties });
}

/** @param {Record<string, string>} labels By value; the first is chosen. */
export function select(labels) {
  return h("select", {}, ...Object.entries(labels).map(([value, label]) => new Option(label, value)));
}

/** @param {boolean} checked */
export function toggle(checked) {
  return h("input", { type: "checkbox", role: "switch", checked });
}

/**
 * @param {string} label
 * @param {HTMLInputElement} control From `toggle`.
 */
export function switchField(label, control) {
  return h("label", "switch", control, label);
}

/**
 * @param {string} label
 * @param {string} className
 * @param {() => unknown} onclick
 */
export function button(label, className, onclick) {
  return h("button", { type: "button", className, onclick }, label);
}

/**
 * @param {Tone} tone
 * @param {string} text
 */
export function badge(tone, text) {
  return h("span", `badge ${tone}`, text);
}

/**
 * @param {Tone} tone
 * @param {string} headline
 * @param {Child[]} children
 */
export function notice(tone, headline, ...children) {
  return h("div", `notice ${tone}`, headline && h("strong", {}, headline), ...children);
}

/** A place for messages, which a screen reader reads out as they come. */
export function announcer() {
  return h("div", { ariaLive: "polite", className: "stack" });
}

/**
 * Runs `work`, and shows in `place` what it returns or why it failed.
 * @param {HTMLElement} place
 * @param {() => Promise<Child | void>} work
 * @param {HTMLButtonElement} [cause] Shown as busy meanwhile, and deaf to a second press.
 */
export async function attempt(place, work, cause) {
  if (cause?.ariaBusy) return;
  // Not `disabled`, which would take the keyboard's focus away.
  cause?.setAttribute("aria-busy", "true");
  try {
    fill(place, (await work()) ?? null);
  } catch (error) {
    fill(place, notice("bad", "", error instanceof Error ? error.message : String(error)));
  } finally {
    cause?.removeAttribute("aria-busy");
  }
}

/**
 * @param {string} title
 * @param {string} summary
 * @param {Child} [action]
 */
export function heading(title, summary, action) {
  const text = h("div", {}, h("h1", { tabIndex: -1 }, title), h("p", "muted", summary));
  return h("div", "row spread", text, action);
}

/**
 * @param {string} title
 * @param {Child} aside What stands opposite the title.
 * @param {Child[]} children
 */
export function card(title, aside, ...children) {
  const header = h("header", "row spread", h("h2", {}, title), aside);
  return h("section", { className: "card", ariaLabel: title }, header, ...children);
}

/**
 * @param {string} headline
 * @param {string} text
 */
export function empty(headline, text) {
  return h("div", "empty", h("h3", {}, headline), h("p", {}, text));
}

/**
 * @param {string[]} columns A column whose name ends in `#` holds numbers.
 * @param {Child[][]} rows
 */
export function table(columns, rows) {
  const kinds = columns.map((name) => (name.endsWith("#") ? "number" : ""));
  const head = columns.map((name, at) => h("th", kinds[at], name.replace(/#$/, "")));
  const body = rows.map((row) => h("tr", {}, ...row.map((cell, at) => h("td", kinds[at], cell))));
  return h("div", "scroller", h("table", {}, h("thead", {}, h("tr", {}, ...head)), h("tbody", {}, ...body)));
}

/**
 * A bar that is filled from `start` for `length`, both as parts of 1.
 * @param {number} start
 * @param {number} length
 */
export function track(start, length) {
  const filled = h("span");
  Object.assign(filled.style, { marginLeft: `${start * 100}%`, width: `${length * 100}%` });
  return h("div", { className: "track", ariaHidden: "true" }, length > 0 && filled);
}
