/**
 * Whether the mouse, as the browser routes it, is over a point of this element's frame.
 *
 * @param {Element} element
 * @param {{x: number, y: number}} point
 */
// eslint-disable-next-line no-unused-vars
function isHovered(element, { x, y }) {
  const root = /** @type {Document | ShadowRoot} */ (element.getRootNode());
  // In quirks mode, a bare `:hover` matches only links.
  const HOVER = ":is(:hover)";
  if (!element.isConnected) return false;
  if (element.matches(HOVER)) return true;
  const hit = root.elementFromPoint(x, y);
  const isAdorned = element instanceof HTMLInputElement && hit?.parentNode === element.parentNode;
  return isAdorned && hit.matches(HOVER);
}
