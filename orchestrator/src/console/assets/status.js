// Status: what is running, and how the fetches since the start have gone.

import { call } from "./api.js";
import { fill, h } from "./dom.js";
import { distance, dotted, duration, number, words } from "./format.js";
import { announcer, attempt, badge, card, empty, heading, notice, table, track } from "./widgets.js";

/**
 * @typedef {object} Status
 * @property {string} version
 * @property {number} uptime_s
 * @property {string | null} problem
 * @property {string} runtime
 * @property {number} requests
 * @property {number} request_limit
 * @property {number} sessions
 * @property {number} session_limit
 * @property {Record<string, {pool_size: number, ready: number, live: number}>} providers
 * @property {Record<string, {total: number, succeeded: number, p50_ms: number, p95_ms: number}>} attempts
 * @property {Record<string, number>} gate_refusals
 */

const POLL_MS = 2000;
const LADDER = ["cache", "http", "rss", "wayback", "browser", "stealth"];

/** @type {Record<string, string>} */
const REFUSAL_SETTINGS = {
  address_denied: "Not public, and not in ABG_ALLOW_PRIVATE",
  host_denied: "Ruled out by a host list or a login's confine_to",
};

/** @returns {import("./main.js").View} */
export function statusView() {
  const [state, problem, panels] = [h("div", "row"), announcer(), h("div", "stack")];
  const title = heading("Status", "What is running now, and how it has gone since the start.", state);
  const element = h("div", "stack", title, problem, panels);
  let timer = 0;
  let shown = "";

  async function load() {
    /** @type {Status} */
    const status = await call("GET", "api/status").catch((error) => {
      fill(state, badge("bad", "No answer"));
      throw error;
    });
    const started = distance(new Date(Date.now() - status.uptime_s * 1000).toISOString());
    const about = dotted(`abg ${status.version}`, `${status.runtime} runtime`, `started ${started}`);
    fill(state, h("span", "muted", about), status.problem ? badge("bad", "Not ready") : badge("good", "Ready"));
    // Drawing anew would end a selection, and a screen reader's place.
    const news = JSON.stringify({ ...status, uptime_s: 0 });
    if (news !== shown) fill(panels, ...statusPanels(status));
    shown = news;
  }

  async function refresh() {
    if (!document.hidden) await attempt(problem, load);
    clearTimeout(timer);
    if (element.isConnected) timer = setTimeout(refresh, POLL_MS);
  }
  return { element, refresh };
}

/** @param {Status} status */
function statusPanels(status) {
  const pools = inLadderOrder(status.providers);
  const attempts = inLadderOrder(status.attempts);
  const refusals = Object.entries(status.gate_refusals);
  const figures = h(
    "dl",
    "columns",
    figure(status.runtime === "docker" ? "Live containers" : "Live providers", sum(pools.map(([, pool]) => pool.live))),
    figure("Browsing sessions", status.sessions, status.session_limit),
    figure("Requests in progress", status.requests, status.request_limit),
    figure("Attempts", sum(attempts.map(([, record]) => record.total))),
  );
  const attemptRows = attempts.map(([name, { total, succeeded, p50_ms: median, p95_ms: slow }]) => [
    h("strong", {}, name),
    share("good", succeeded / total, `${Math.round((100 * succeeded) / total)}%`),
    number(total),
    duration(median),
    duration(slow),
  ]);
  const poolRows = pools.map(([name, { pool_size: size, ready, live }]) => [
    h("strong", {}, name),
    size ? share("info", ready / size, `${ready} of ${size}`) : h("span", "muted", "No pool"),
    number(live),
  ]);
  const refusalRows = refusals.map(([reason, times]) => [
    h("div", {}, h("strong", {}, words(reason)), h("p", "muted", REFUSAL_SETTINGS[reason])),
    number(times),
  ]);
  return [
    status.problem && notice("bad", "Steps cannot run", status.problem),
    figures,
    card(
      "Providers",
      h("span", "muted", "Times are of the latest 200 attempts"),
      attempts.length
        ? table(["Provider", "Success", "Attempts#", "Median#", "95th percentile#"], attemptRows)
        : empty("No attempts yet", "Success and latency appear with the first fetch."),
    ),
    h(
      "div",
      "pair",
      card("Pools", null, table(["Provider", "Warm and waiting", "Live#"], poolRows)),
      card("Refusals at the gate", null, table(["Reason", "Connections#"], refusalRows)),
    ),
  ];
}

/**
 * @template T
 * @param {Record<string, T>} byProvider
 */
function inLadderOrder(byProvider) {
  return Object.entries(byProvider).sort(([a], [b]) => LADDER.indexOf(a) - LADDER.indexOf(b));
}

/** @param {number[]} values */
function sum(values) {
  return values.reduce((total, value) => total + value, 0);
}

/**
 * @param {string} name
 * @param {number} value
 * @param {number} [limit]
 */
function figure(name, value, limit) {
  const most = limit !== undefined && h("small", "muted", ` of ${number(limit)}`);
  return h("div", "card padded figure", h("dt", {}, name), h("dd", {}, number(value), most));
}

/**
 * @param {import("./widgets.js").Tone} tone
 * @param {number} part
 * @param {string} label
 */
function share(tone, part, label) {
  return h("div", `share ${tone}`, track(0, part), label);
}
