// A fetch's result: its verdict, and its content as plain text.

import { h } from "./dom.js";
import { count, dotted, duration, number, words } from "./format.js";
import { timeline } from "./timeline.js";
import { badge, button, card, empty, notice } from "./widgets.js";

/**
 * @typedef {object} FetchResult
 * @property {boolean} ok
 * @property {string} final_url
 * @property {string | null} provider
 * @property {string} error_type
 * @property {string} step
 * @property {number} elapsed_ms
 * @property {string | object} content
 * @property {import("./timeline.js").Attempt[]} attempts
 * @property {string | null} title
 * @property {number} omitted_chars
 * @property {string} [partial_reason]
 * @property {string} [reason]
 * @property {string} [detail]
 * @property {string} [note]
 * @property {string} [authenticated_session]
 * @property {boolean} [session_expired_suspected]
 */

/** Laying out megabytes of text would freeze the tab. Copy still takes all of it. */
const MAX_SHOWN = 200_000;

/** @param {FetchResult} result */
export function resultSummary(result) {
  const { ok, provider, reason, detail, note } = result;
  const login = result.authenticated_session;
  const verdict = h(
    "div",
    "row",
    ok ? badge("good", "Delivered") : badge("bad", "Not delivered"),
    result.partial_reason && badge("warn", `Partial: ${words(result.partial_reason)}`),
    login && badge("info", `Login: ${login}`),
    h("span", "muted", `${ok ? `by ${provider} in` : "after"} ${duration(result.elapsed_ms)}`),
  );
  // The note that comes with a working login says no more than its badge.
  const advice = note && (!login || result.session_expired_suspected) && notice("warn", "", note);
  return h("div", "stack", verdict, !ok && notice("bad", words(reason ?? result.error_type), detail), advice);
}

/** @param {FetchResult} result */
export function resultPanels(result) {
  const attempts = result.attempts.length
    ? timeline(result.attempts)
    : empty("No request was made", "The fetch was refused before its first step.");
  return h("div", "result", contentCard(result), card("Attempts", null, attempts));
}

/** @param {FetchResult} result */
function contentCard({ ok, content, title, final_url: url, omitted_chars: omitted }) {
  const facts = h("div", "page-facts", title && h("h3", {}, title), h("p", "muted", url));
  if (!ok) return card("Content", null, facts, empty("No content", "The attempts show what the site answered."));

  const text = typeof content === "string" ? content : JSON.stringify(content, null, 2);
  const shown = text.length > MAX_SHOWN ? `${text.slice(0, MAX_SHOWN)}\n\n… Copy gives the rest.` : text;
  const size = dotted(count(text.length, "character"), omitted && `${number(omitted)} outside the main content`);
  const copy = button("Copy", "quiet info", async () => {
    copy.textContent = await navigator.clipboard.writeText(text).then(() => "Copied", () => "Could not copy");
  });
  // Browsers offer the clipboard only over https and on localhost.
  const aside = h("div", "row", h("span", "muted", size), isSecureContext && copy);
  const body = h("pre", { className: "page-text padded scroller", tabIndex: 0 }, shown);
  return card("Content", aside, facts, body);
}
