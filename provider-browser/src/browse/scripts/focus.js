/**
 * Gives an element the focus, and says whether it has it now.
 *
 * @param {HTMLElement} element
 * @param {boolean} selectAll So that what is typed next replaces its value.
 */
// eslint-disable-next-line no-unused-vars
function focusOn(element, selectAll) {
  element.focus();
  if (selectAll) {
    if (element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement) {
      element.select();
    } else {
      getSelection()?.selectAllChildren(element);
    }
  }
  const { activeElement } = /** @type {Document | ShadowRoot} */ (element.getRootNode());
  return element.contains(activeElement);
}
