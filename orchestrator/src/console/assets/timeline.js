// The attempts of one fetch, in order, each with its share of the time and its evidence.

import { h } from "./dom.js";
import { dotted, duration, words } from "./format.js";
import { badge, track } from "./widgets.js";

/**
 * @typedef {object} Attempt
 * @property {string} provider
 * @property {string} egress_profile
 * @property {boolean} success
 * @property {string} error_type
 * @property {number | null} status
 * @property {number} elapsed_ms
 * @property {string | null} next_step
 * @property {string | null} runtime
 * @property {boolean} warm
 * @property {boolean} session_reused
 * @property {string} evidence
 */

/** @param {Attempt[]} attempts */
export function timeline(attempts) {
  const total = Math.max(1, attempts.reduce((sum, attempt) => sum + attempt.elapsed_ms, 0));
  let start = 0;
  const steps = attempts.map((attempt, at) => {
    const bar = track(start / total, attempt.elapsed_ms / total);
    start += attempt.elapsed_ms;
    return step(attempt, bar, at === attempts.length - 1);
  });
  return h("ol", "timeline padded", ...steps);
}

/**
 * @param {Attempt} attempt
 * @param {HTMLElement} bar
 * @param {boolean} isLast
 */
function step(attempt, bar, isLast) {
  const { success, status, next_step: next, egress_profile: route } = attempt;
  const failure = isLast ? "bad" : "warn";
  const tone = success ? "good" : failure;
  const facts = dotted(
    status && `Status ${status}`,
    attempt.runtime,
    attempt.warm && "warm",
    attempt.session_reused && "clearance",
    route !== "direct" && `via ${route}`,
    next && next !== "stop" && `next: ${words(next).toLowerCase()}`,
  );
  return h(
    "li",
    tone,
    h(
      "div",
      "row",
      h("h3", {}, attempt.provider),
      badge(tone, success ? "Accepted" : words(attempt.error_type)),
      h("small", "time muted", duration(attempt.elapsed_ms)),
    ),
    bar,
    h("p", {}, attempt.evidence),
    h("small", "muted", facts),
  );
}
