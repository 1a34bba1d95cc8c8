// Logins: the list, and the audit log under it.

import { call } from "./api.js";
import { auditCard } from "./audit.js";
import { fill, h } from "./dom.js";
import { importDialog } from "./import-dialog.js";
import { loginRow } from "./login-row.js";
import { announcer, attempt, button, empty, heading } from "./widgets.js";

/**
 * @typedef {object} Login
 * @property {number} id
 * @property {string} name
 * @property {boolean} enabled
 * @property {boolean} persist_updates
 * @property {string[]} domains
 * @property {number} cookie_count
 * @property {number} expired_count
 * @property {string | null} latest_expiry
 * @property {boolean} has_local_storage
 * @property {string} [logged_out_at]
 * @property {string | null} user_agent
 * @property {string[] | null} confine_to
 * @property {string} updated_at
 */

/**
 * Does some work on the logins, then loads the list again and shows what the work returned.
 * @typedef {(work?: () => Promise<Node | void> | Node) => Promise<void>} Update
 */

/** @returns {import("./main.js").View} */
export function loginsView() {
  const [messages, list, audit] = [announcer(), h("div"), auditCard()];

  /** @type {Update} */
  const update = (work) =>
    attempt(messages, async () => {
      try {
        return await work?.();
      } finally {
        await load().finally(audit.load);
      }
    });
  const add = button("Add a login", "primary", () => importDialog(null, update));

  async function load() {
    /** @type {Login[]} */
    const logins = await call("GET", "api/browser/sessions");
    const focused = list.contains(document.activeElement) && document.activeElement?.id;
    const none = empty(
      "No logins yet",
      "Sign in to a site in your own browser, export its cookies, and add them here.",
    );
    const rows = logins.map((login) => loginRow(login, update));
    fill(list, rows.length ? h("ul", { className: "card logins", ariaLabel: "Logins" }, ...rows) : h("div", "card", none));
    if (focused) (document.getElementById(focused) ?? add).focus();
  }

  const title = heading("Logins", "Agents use these by name, and never see what is in them.", add);
  return { element: h("div", "stack", title, messages, list, audit.element), refresh: update };
}
