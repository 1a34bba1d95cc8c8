// The audit log, newest first.

import { call } from "./api.js";
import { fill, h } from "./dom.js";
import { date, dotted, words } from "./format.js";
import { announcer, attempt, badge, button, card, empty, table } from "./widgets.js";

/**
 * @typedef {object} AuditRow
 * @property {number} id
 * @property {string} time
 * @property {string} action
 * @property {string | null} name
 * @property {string | null} host
 * @property {string | null} tool
 * @property {Record<string, unknown> | null} changes
 */

const PAGE_ROWS = 50;

/** @type {Record<string, [import("./widgets.js").Tone, string]>} */
const ACTIONS = {
  create: ["good", "Added"],
  update: ["info", "Changed"],
  delete: ["bad", "Deleted"],
  rotate_key: ["warn", "Key rotated"],
  use: ["plain", "Used"],
  refresh: ["plain", "Refreshed"],
};

/** @type {Record<string, (value: unknown) => string>} */
const CHANGES = {
  name: (name) => `named ${name}`,
  payload: () => "cookies replaced",
  enabled: (on) => (on ? "enabled" : "disabled"),
  persist_updates: (on) => (on ? "kept refreshed" : "not kept refreshed"),
  confine_to: (hosts) => (hosts ? "confined" : "no longer confined"),
  user_agent: (given) => (given ? "own User-Agent" : "usual User-Agent"),
};

export function auditCard() {
  const [body, problem] = [h("div"), announcer()];
  /** @type {AuditRow[]} */
  let starts = [];
  /** @type {AuditRow[]} */
  let rows = [];
  const turn = (/** @type {AuditRow[]} */ to) => attempt(problem, () => load(to));
  const newer = button("Newer", "quiet", () => turn(starts.slice(0, -1)));
  const older = button("Older", "quiet", () => turn([...starts, rows[PAGE_ROWS - 1]]));

  /** @param {AuditRow[]} to The last row of each page before the one to show. */
  async function load(to = []) {
    const before = to.length ? `&before=${to[to.length - 1].id}` : "";
    // One more than a page tells whether there is another.
    rows = await call("GET", `api/browser/audit?limit=${PAGE_ROWS + 1}${before}`);
    starts = to;
    newer.hidden = starts.length === 0;
    older.hidden = rows.length <= PAGE_ROWS;
    const none = empty("Nothing yet", "Each change to a login and each use of one is listed here.");
    fill(body, rows.length ? table(["Time", "Event", "Login", "Details"], rows.slice(0, PAGE_ROWS).map(cells)) : none);
  }

  return { element: card("Audit log", h("div", "row", newer, older), problem, body), load };
}

/** @param {AuditRow} row */
function cells({ time, action, name, host, tool, changes }) {
  const [tone, event] = ACTIONS[action] ?? ["plain", words(action)];
  const news = Object.entries(action === "update" ? (changes ?? {}) : {});
  const changed = news.map(([key, value]) => value !== name && CHANGES[key]?.(value));
  return [h("span", "muted", date(time)), badge(tone, event), name, dotted(host, tool, ...changed)];
}
