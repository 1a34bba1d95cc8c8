// One saved login, with its switches and what can be done to it.

import { call } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { count, distance, dotted, webAddress } from "./format.js";
import { importDialog } from "./import-dialog.js";
import { badge, button, field, input, notice, switchField, toggle } from "./widgets.js";

/** @typedef {import("./logins.js").Login} Login */
/** @typedef {import("./logins.js").Update} Update */

const WEEK_MS = 7 * 86_400_000;
const MAX_DOMAINS_SHOWN = 4;

/**
 * @param {Login} login
 * @param {Update} update
 */
export function loginRow(login, update) {
  const path = `api/browser/sessions/${login.id}`;
  /**
   * @param {string} label
   * @param {"enabled" | "persist_updates"} key
   */
  const setting = (label, key) => {
    const control = toggle(login[key]);
    const save = async () => {
      try {
        await call("PATCH", path, { [key]: control.checked });
      } catch (error) {
        // The list may fail to load as well.
        control.checked = login[key];
        throw error;
      }
    };
    control.onchange = () => update(save);
    return switchField(label, control);
  };
  const row = h(
    "li",
    { className: `login padded ${login.enabled ? "" : "off"}`, ariaLabel: login.name },
    about(login),
    h("div", "row switches", setting("Enabled", "enabled"), setting("Keep refreshed", "persist_updates")),
    h(
      "div",
      "row actions",
      button("Test", "quiet", () => testDialog(login, path, update)),
      button("Replace", "quiet", () => importDialog(login, update)),
      button("Delete", "quiet bad", () => deleteDialog(login, path, update)),
    ),
  );
  // Steady ids let the focus find its way back when the list is drawn anew.
  row.querySelectorAll("input, button").forEach((control, at) => {
    control.id = `login-${login.id}-${at}`;
  });
  return row;
}

/** @param {Login} login */
function about(login) {
  const { domains, expired_count: expired } = login;
  const others = domains.length - MAX_DOMAINS_SHOWN;
  const shown = domains.slice(0, MAX_DOMAINS_SHOWN).join(", ") + (others > 0 ? ` and ${others} more` : "");
  const facts = dotted(
    count(login.cookie_count, "cookie") + (expired ? ` (${expired} expired)` : ""),
    login.has_local_storage && "localStorage",
    login.confine_to && "confined",
    `updated ${distance(login.updated_at)}`,
  );
  return h(
    "div",
    "about",
    h("div", "row", h("h2", {}, login.name), createStatusBadge(login)),
    h("p", { title: domains.join("\n") }, shown),
    h("p", "muted", facts),
  );
}

/** @param {Login} login */
function createStatusBadge({ logged_out_at: logoutTime, latest_expiry: expiry }) {
  if (logoutTime) return badge("bad", `Logged out ${distance(logoutTime)}`);
  if (!expiry) return badge("plain", "No expiry date");
  const left = Date.parse(expiry) - Date.now();
  if (left <= 0) return badge("bad", `Expired ${distance(expiry)}`);
  return badge(left > WEEK_MS ? "good" : "warn", `Expires ${distance(expiry)}`);
}

/**
 * @param {Login} login
 * @param {string} path
 * @param {Update} update
 */
function testDialog(login, path, update) {
  const url = input({ inputMode: "url", required: true, value: `https://${login.domains[0]}/` });
  const submit = async () => {
    const trial = await call("POST", `${path}/test`, { url: webAddress(url.value) });
    const page = [trial.title && h("p", {}, trial.title), h("p", "muted", trial.final_url)];
    const tone = trial.redirected_to_login ? "bad" : trial.ok ? "good" : "warn";
    return notice(tone, trial.message, ...page);
  };
  const hint = "Choose a page that only someone signed in can see.";
  const body = [field("URL", url, hint)];
  ask({ title: `Test ${login.name}`, body, action: "Test", changesNothing: true, submit, closed: update });
}

/**
 * @param {Login} login
 * @param {string} path
 * @param {Update} update
 */
function deleteDialog(login, path, update) {
  const warning = "Agents can no longer use it. This does not sign you out at the site: end the session there too.";
  ask({
    title: `Delete ${login.name}?`,
    body: [h("p", {}, warning)],
    action: "Delete",
    destroys: true,
    async submit(close) {
      await call("DELETE", path);
      close();
      await update(() => notice("plain", "", `Deleted ${login.name}.`));
    },
  });
}
