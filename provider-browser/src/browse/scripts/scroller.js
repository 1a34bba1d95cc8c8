/**
 * Says where to turn the wheel, and how far what scrolls there has come.
 *
 * @param {boolean} chooses Otherwise it measures what it chose the last time.
 */
// eslint-disable-next-line no-unused-vars
function scroller(chooses) {
  const world = /** @type {{scrolled?: Element}} */ (globalThis);
  const page = document.scrollingElement ?? document.documentElement;

  /** @param {Element} element */
  const scrolls = (element) =>
    element.scrollHeight > element.clientHeight + 1 &&
    (element === page || /auto|scroll/.test(getComputedStyle(element).overflowY));

  /**
   * What the wheel would turn at a point: the innermost element that scrolls, or a frame.
   *
   * @param {{x: number, y: number}} point
   */
  function turnedAt({ x, y }) {
    let element = document.elementFromPoint(x, y);
    for (let inner; (inner = element?.shadowRoot?.elementFromPoint(x, y)) && inner !== element; ) {
      element = inner;
    }
    while (element && element !== document.documentElement) {
      if (scrolls(element) || element.localName === "iframe") return element;
      const { host } = /** @type {ShadowRoot} */ (element.getRootNode());
      element = element.assignedSlot ?? element.parentElement ?? host ?? null;
    }
    return page;
  }

  const shares = [0.5, 0.25, 0.75, 0.1, 0.9, 0.02];
  const spots = shares
    .flatMap((y) => shares.map((x) => ({ x: innerWidth * x, y: innerHeight * y })))
    .map((point) => ({ point, element: turnedAt(point) }));
  const panes = spots.filter(({ element }) => element !== page && scrolls(element));
  const IN_FRONT = "dialog, [role=dialog], [role=listbox], [role=menu]";
  const spot =
    panes.find(({ element }) => element.closest(IN_FRONT)) ??
    spots.find(({ element }) => element === page && scrolls(page)) ??
    panes[0] ??
    spots[0];
  if (chooses) world.scrolled = spot.element;
  const scrolled = world.scrolled ?? page;
  const { scrollTop, clientHeight, scrollHeight } = scrolled;
  // A pane that fills from the bottom, as chats do, counts from there.
  const { display, flexDirection } = getComputedStyle(scrolled);
  const isReversed = scrolled !== page && /flex/.test(display) && flexDirection === "column-reverse";
  const offset = scrollTop + (isReversed || scrollTop < 0 ? scrollHeight - clientHeight : 0);
  const [top, bottom] = [offset, offset + clientHeight].map((it) => Math.max(0, Math.round(it)));
  return { point: spot.point, top, bottom, height: scrollHeight };
}
