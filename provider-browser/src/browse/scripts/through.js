/**
 * Turns a point of a frame into one of the document around it.
 *
 * @param {HTMLIFrameElement} frame
 * @param {{x: number, y: number}} point
 */
// eslint-disable-next-line no-unused-vars
function through(frame, point) {
  const box = frame.getBoundingClientRect();
  const { paddingLeft, paddingTop } = getComputedStyle(frame);
  const scale = box.width / frame.offsetWidth;
  const x = box.x + (frame.clientLeft + parseFloat(paddingLeft) + point.x) * scale;
  const y = box.y + (frame.clientTop + parseFloat(paddingTop) + point.y) * scale;
  const root = /** @type {Document | ShadowRoot} */ (frame.getRootNode());
  const hit = root.elementFromPoint(x, y);
  const cover = hit instanceof HTMLElement ? hit.innerText.trim() || `<${hit.localName}>` : "";
  return [{ x, y }, hit === frame ? null : cover];
}
