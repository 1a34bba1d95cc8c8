// The frame: the sign-in, the bar at the top, and the view that the URL's fragment names.

import { isSignedIn, session, signIn, signOut } from "./api.js";
import { fill, h } from "./dom.js";
import { loginsView } from "./logins.js";
import { statusView } from "./status.js";
import { themeButton } from "./theme.js";
import { tryView } from "./try.js";
import { announcer, attempt, button, field, input } from "./widgets.js";

/**
 * @typedef {object} View
 * @property {HTMLElement} element It is kept while another view shows, with what was typed into it.
 * @property {() => unknown} refresh Called each time that the view comes to the front.
 */

/** @type {Record<string, () => View>} */
const VIEWS = { Try: tryView, Logins: loginsView, Status: statusView };

const theme = themeButton();

function brand() {
  return h("div", "brand", h("img", { src: "console/icon.svg", alt: "", width: 26, height: 26 }), "abg");
}

function showSignIn() {
  const token = input({ type: "password", required: true });
  const [problem, go] = [announcer(), h("button", "primary", "Sign in")];
  const hint = h("p", "muted", "Print it with ", h("code", {}, "abg token --admin"), ".");
  const title = h("h1", {}, "Sign in to the console");
  const form = h("form", "card stack sign-in", brand(), title, field("Admin token", token), problem, go, hint);
  form.onsubmit = (event) => {
    event.preventDefault();
    attempt(problem, () => signIn(token.value.trim()), go);
  };
  window.onhashchange = null;
  document.title = "Sign in · abg";
  fill(document.body, h("main", {}, form));
  token.focus();
}

function showConsole() {
  const tabs = Object.entries(VIEWS).map(([name, make]) => {
    return { name, view: make(), link: h("a", { href: `#${name.toLowerCase()}` }, name) };
  });
  const nav = h("nav", { ariaLabel: "Views" }, ...tabs.map((tab) => tab.link));
  const bar = h("div", {}, brand(), nav, theme, button("Sign out", "quiet", signOut));
  const main = h("main");
  fill(document.body, h("header", "top", bar), main);

  const show = () => {
    const front = tabs.find((tab) => tab.link.hash === location.hash) ?? tabs[0];
    for (const tab of tabs) tab.link.ariaCurrent = tab === front ? "page" : null;
    document.querySelector("dialog")?.close();
    document.title = `${front.name} · abg`;
    fill(main, front.view.element);
    main.querySelector("h1")?.focus();
    front.view.refresh();
  };
  window.onhashchange = show;
  show();
}

const start = () => (isSignedIn() ? showConsole() : showSignIn());
session.addEventListener("change", start);
start();
