// Try: the form that fetches a URL as an agent would.

import { call } from "./api.js";
import { fill, h } from "./dom.js";
import { webAddress } from "./format.js";
import { resultPanels, resultSummary } from "./result.js";
import { announcer, attempt, empty, field, heading, input, select } from "./widgets.js";

/** @returns {import("./main.js").View} */
export function tryView() {
  const url = input({ inputMode: "url", required: true, placeholder: "https://example.com/article" });
  const options = {
    format: select({ markdown: "Markdown", text: "Text", html: "HTML", links: "Links", meta: "Metadata" }),
    mode: select({ auto: "Cheapest that works", http: "HTTP only", dynamic: "Browser", stealth: "Stealth browser" }),
    profile: select({ none: "None", auto: "By domain" }),
    selector: input({ placeholder: "Optional CSS" }),
    expected_text: input({ placeholder: "Optional" }),
  };
  const go = h("button", "primary", "Fetch");
  const form = h(
    "form",
    "card padded stack",
    h("div", "address", field("URL", url), go),
    h(
      "div",
      "columns",
      field("Format", options.format),
      field("Mode", options.mode),
      field("Login", options.profile),
      field("Selector", options.selector),
      field("Expected text", options.expected_text),
    ),
  );
  const summary = announcer();
  const nothingYet = empty(
    "Nothing fetched yet",
    "The content appears here, beside each step that was tried and the evidence for its verdict.",
  );
  const panels = h("div", {}, h("div", "card", nothingYet));

  async function fetchPage() {
    const given = Object.entries(options).map(([key, control]) => [key, control.value.trim()]);
    const request = { url: webAddress(url.value), ...Object.fromEntries(given.filter(([, value]) => value)) };
    fill(summary, h("p", "muted", "Fetching…"));
    fill(panels);
    const result = await call("POST", "v1/fetch", request);
    fill(panels, resultPanels(result));
    return resultSummary(result);
  }
  form.onsubmit = (event) => {
    event.preventDefault();
    attempt(summary, fetchPage, go);
  };

  async function refresh() {
    url.focus();
    // A store that cannot be read is explained under Logins, and fetching needs none.
    /** @type {import("./logins.js").Login[]} */
    const logins = await call("GET", "api/browser/sessions").catch(() => []);
    const { profile } = options;
    const chosen = profile.value;
    profile.length = 2;
    profile.append(...logins.filter((login) => login.enabled).map(({ name }) => new Option(name, name)));
    profile.value = chosen;
    profile.value ||= "none";
  }

  const title = heading("Try", "Fetch a page as an agent would, and see how it was reached.");
  return { element: h("div", "stack", title, form, summary, panels), refresh };
}
