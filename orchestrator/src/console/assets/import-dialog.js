// Adding a login, or replacing the cookies and settings of one.

import { call } from "./api.js";
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { button, field, input, notice, switchField, toggle } from "./widgets.js";

/** The service's limit of 2 MB, for a file in UTF-16. */
const MAX_FILE_BYTES = 4 << 20;

/**
 * @param {import("./logins.js").Login | null} login The one to replace.
 * @param {import("./logins.js").Update} update
 */
export function importDialog(login, update) {
  const name = input({ required: true, maxLength: 100, value: login?.name ?? "", placeholder: "work-wiki" });
  const domain = input({ placeholder: "example.com" });
  const payload = h("textarea", { required: !login, rows: 6, spellcheck: false, autocomplete: "off" });
  const refreshed = toggle(login?.persist_updates ?? true);
  const more = moreSettings(login);
  const formats = "Playwright's storage state, a cookie extension's JSON, cookies.txt, or a Cookie: line.";

  /** @param {() => void} close */
  async function submit(close) {
    const exported = payload.value.trim() ? { payload: payload.value, domain: domain.value } : {};
    const fields = { name: name.value, persist_updates: refreshed.checked, ...exported, ...more.fields() };
    const { session, warnings } = await (login
      ? call("PATCH", `api/browser/sessions/${login.id}`, changesTo(login, fields))
      : call("POST", "api/browser/sessions", fields));
    close();
    const items = warnings.map((/** @type {string} */ warning) => h("li", {}, warning));
    const headline = `Saved ${session.name} with ${count(session.cookie_count, "cookie")}.`;
    await update(() => notice(items.length ? "warn" : "good", headline, items.length > 0 && h("ul", {}, ...items)));
  }

  ask({
    title: login ? `Replace ${login.name}` : "Add a login",
    body: [
      h(
        "div",
        "columns",
        field("Name", name, "All that agents see of it."),
        field("Domain", domain, "Only for a Cookie: line."),
      ),
      field("Export", payload, login ? `${formats} Leave it empty to keep the cookies.` : formats),
      h("div", "row spread", upload(payload), switchField("Keep refreshed", refreshed)),
      more.element,
    ],
    action: "Save",
    submit,
  });
}

/**
 * Leaves out what stays as it is, since the audit log lists every field that is sent.
 * @param {Record<string, unknown>} login
 * @param {Record<string, unknown>} fields
 */
function changesTo(login, fields) {
  const all = Object.entries(fields);
  return Object.fromEntries(all.filter(([key, value]) => JSON.stringify(value) !== JSON.stringify(login[key])));
}

/**
 * A button that fills `payload` from a file; dropping a file on `payload` does the same.
 * @param {HTMLTextAreaElement} payload
 */
function upload(payload) {
  const status = h("span", { className: "muted", ariaLive: "polite" }, "or paste or drop it above");
  /** @param {File} file */
  const read = (file) => {
    // Unlike `file.text()`, a FileReader follows a UTF-16 byte order mark.
    const reader = new FileReader();
    reader.onload = () => {
      payload.value = String(reader.result);
      status.textContent = file.name;
    };
    reader.onerror = () => (status.textContent = "That file cannot be read.");
    if (file.size > MAX_FILE_BYTES) status.textContent = "That file is larger than 2 MB.";
    else reader.readAsText(file);
  };
  const chooser = input({ type: "file", hidden: true });
  chooser.onchange = () => chooser.files?.[0] && read(chooser.files[0]);
  payload.ondrop = (event) => {
    const file = event.dataTransfer?.files[0];
    if (!file) return;
    event.preventDefault();
    read(file);
  };
  return h("div", "row", button("Choose a file", "", () => chooser.click()), chooser, status);
}

/** @param {import("./logins.js").Login | null} login */
function moreSettings(login) {
  const userAgent = input({ value: login?.user_agent ?? "" });
  const confined = toggle(Boolean(login?.confine_to));
  const hosts = input({ value: login?.confine_to?.join(", ") ?? "", placeholder: "cdn.example.net, *.example.org" });
  const hostsField = field("Also allow", hosts, "Hosts that the site's pages need.");
  const showHosts = () => (hostsField.hidden = !confined.checked);
  confined.onchange = showHosts;
  showHosts();

  const settings = h(
    "div",
    "stack",
    field("User-Agent", userAgent, "For a site that ties a login to the browser that made it."),
    switchField("Reach only this login's domains", confined),
    hostsField,
  );
  return {
    element: h("details", { open: Boolean(userAgent.value) || confined.checked }, h("summary", {}, "More settings"), settings),
    fields: () => ({
      user_agent: userAgent.value.trim() || null,
      confine_to: confined.checked ? hosts.value.split(/[\s,]+/).filter(Boolean) : null,
    }),
  };
}
