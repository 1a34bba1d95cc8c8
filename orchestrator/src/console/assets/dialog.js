// A form in a modal dialog. The browser traps the focus, closes on Escape and gives the focus back.

import { h } from "./dom.js";
import { announcer, attempt, button } from "./widgets.js";

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {import("./dom.js").Child[]} body
 * @property {string} action The label of the button that submits.
 * @property {boolean} [destroys]
 * @property {boolean} [changesNothing] So it may be left while its answer is awaited.
 * @property {(close: () => void) => Promise<Node | void>} submit What it returns is shown.
 * @property {() => unknown} [closed]
 */

/** @param {Question} question */
export function ask({ title, body, action, destroys = false, changesNothing = false, submit, closed }) {
  const dialog = h("dialog", { ariaLabel: title });
  dialog.onclose = () => {
    dialog.remove();
    closed?.();
  };
  const close = () => dialog.close();
  const answer = announcer();
  const go = h("button", destroys ? "destroy" : "primary", action);
  const leave = button(changesNothing ? "Close" : "Cancel", "", close);
  const footer = h("footer", "row", leave, go);
  const form = h("form", "stack", h("h2", {}, title), ...body, answer, footer);
  /**
   * A change that is under way cannot be called back, and its failure must be seen.
   * @param {Promise<Node | void>} change
   */
  const staying = (change) => {
    dialog.setAttribute("closedby", "none");
    leave.disabled = true;
    return change.finally(() => {
      dialog.removeAttribute("closedby");
      leave.disabled = false;
    });
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    attempt(answer, () => (changesNothing ? submit(close) : staying(submit(close))), go);
  };
  dialog.append(form);
  document.body.append(dialog);
  dialog.showModal();
}
