/**
 * Scrolls to an element, and finds a point of its frame at which a click would reach it.
 *
 * @param {Element} element
 * @param {number} attempt Later ones put it elsewhere in the window, away from sticky bars.
 */
// eslint-disable-next-line no-unused-vars
async function aim(element, attempt) {
  /** Frames that are out of sight get no animation frames. */
  const FRAME_MS = 100;
  /** How many frames an animation gets to show whether it moves the element. */
  const MAX_FRAMES = 8;
  const LEAST_ADVANCE_MS = 10;
  const CONTROLS = "a[href], button, input, select, textarea, [role=button], [role=link]";
  /** As shares of a box's width and height. */
  const SPOTS = [0.5, 0.1, 0.9].flatMap((y) => [0.5, 0.1, 0.9].map((x) => ({ x, y })));

  if (!element.isConnected) return { Err: "gone" };
  const control = (element instanceof HTMLLabelElement && element.control) || element;
  if (control.matches(":disabled") || element.closest("[aria-disabled=true]")) {
    return { Err: "disabled" };
  }

  /** @param {Element} target Its content counts if it has no box of its own. */
  function boxes(target) {
    const content = new Range();
    content.selectNodeContents(target);
    const sized = [target, content].map((it) =>
      [...it.getClientRects()].filter(({ width, height }) => width >= 1 && height >= 1),
    );
    return getComputedStyle(target).visibility === "visible" ? sized.find((it) => it.length) : null;
  }

  /**
   * @param {Element} target
   * @param {Element} hit
   */
  function reaches(target, hit) {
    const slotted = [...target.querySelectorAll("slot")].flatMap((slot) =>
      slot.assignedNodes({ flatten: true }),
    );
    // Slotted text is hit as its parent, the host.
    if (slotted.some((it) => it.contains(hit) || (it instanceof Text && it.parentNode === hit))) {
      return true;
    }
    const inner = hit.closest(CONTROLS);
    const isAnother = inner && inner !== target && inner !== control && target.contains(inner);
    // A tab or menu item is often just a wrapper for a link that says the same.
    return target.contains(hit) && !(isAnother && inner.textContent?.trim() !== target.textContent?.trim());
  }

  /**
   * A drawn placeholder or tick may lie on a field. It is no larger than the field's wrapper.
   *
   * @param {Element} hit
   */
  const adorns = (hit) =>
    control instanceof HTMLInputElement &&
    !control.matches("[type=submit], [type=button], [type=image], [type=reset]") &&
    hit.parentElement === control.parentElement &&
    !hit.matches(CONTROLS) &&
    hit.clientHeight <= 2 * Math.max(control.offsetHeight, 16);

  /**
   * On a busy machine a frame can be late, or show an animation where it already was. So while there
   * are any, only a frame that is drawn, with each that runs further on, proves an element still.
   *
   * @param {Element} target
   * @param {Document | ShadowRoot} root
   */
  async function moves(target, root) {
    const animations = [...new Set([document, root])].flatMap((it) => it.getAnimations());
    const before = JSON.stringify(boxes(target));
    const times = animations.map(({ currentTime }) => currentTime);
    /** @type {(animation: Animation, index: number) => boolean} */
    const lags = ({ playState, currentTime }, index) =>
      playState === "running" && Number(currentTime) < Number(times[index]) + LEAST_ADVANCE_MS;
    for (let frame = 0; frame < MAX_FRAMES; frame++) {
      const isDrawn = await new Promise((resolve) => {
        requestAnimationFrame(() => resolve(true));
        setTimeout(() => resolve(false), FRAME_MS);
      });
      if (JSON.stringify(boxes(target)) !== before) return true;
      if (animations.length === 0 || (isDrawn && !animations.some(lags))) break;
    }
    return false;
  }

  const labels = "labels" in element ? /** @type {HTMLInputElement} */ (element).labels : null;
  const targets = [element, ...(labels ?? [])];
  let cover = null;
  for (const target of targets.filter(boxes)) {
    const { top, bottom } = target.getBoundingClientRect();
    const isInside = top >= 0 && bottom <= innerHeight;
    /** @type {ScrollLogicalPosition[]} */
    const places = [isInside ? "nearest" : "center", "center", "end", "start"];
    target.scrollIntoView({ block: places[attempt % 4], inline: "nearest", behavior: "instant" });

    const root = /** @type {Document | ShadowRoot} */ (target.getRootNode());
    if (await moves(target, root)) return { Err: "moving" };

    for (const box of boxes(target) ?? []) {
      const [left, right] = [Math.max(box.left, 0), Math.min(box.right, innerWidth)];
      const [upper, lower] = [Math.max(box.top, 0), Math.min(box.bottom, innerHeight)];
      for (const spot of left < right && upper < lower ? SPOTS : []) {
        const point = { x: left + (right - left) * spot.x, y: upper + (lower - upper) * spot.y };
        const hit = root.elementFromPoint(point.x, point.y);
        if (!hit) continue;
        if (adorns(hit) || targets.some((it) => reaches(it, hit))) return { Ok: point };
        if (!hit.contains(target) && !target.contains(hit)) cover ??= hit;
      }
    }
  }
  if (!cover) return { Err: "invisible" };
  const words = cover instanceof HTMLElement ? cover.innerText.trim() : "";
  const tag = `<${[cover.localName, cover.id || cover.classList[0]].join(" ").trim()}>`;
  return { Err: { covered: { by: words || tag } } };
}
