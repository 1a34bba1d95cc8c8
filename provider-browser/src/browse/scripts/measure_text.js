/**
 * Returns the rectangles of a range of a text node, relative to its frame's viewport, and those of
 * its copies: text shadows and SVG `<use>` elements.
 *
 * @param {Text} node
 * @param {number} start In UTF-16 code units.
 * @param {number} end
 */
function measureText(node, start, end) {
  const range = new Range();
  range.setStart(node, start);
  range.setEnd(node, end);
  const rects = [...range.getClientRects()];
  const root = /** @type {Document | ShadowRoot} */ (node.getRootNode());
  const parent = node.parentElement ?? /** @type {ShadowRoot} */ (root).host;

  const shadows = [...getComputedStyle(parent).textShadow.matchAll(/(\S+)px (\S+)px \S+px/g)];
  const copies = shadows.flatMap(([, offsetX, offsetY]) =>
    rects.map((it) => new DOMRect(it.x + Number(offsetX), it.y + Number(offsetY), it.width, it.height))
  );
  for (const use of parent instanceof SVGElement ? root.querySelectorAll("use") : []) {
    const target = root.getElementById(use.href.baseVal.split("#")[1] ?? "");
    if (target?.contains(node)) copies.push(use.getBoundingClientRect());
  }
  return [...rects, ...copies].map(({ x, y, width, height }) => ({ x, y, width, height }));
}
