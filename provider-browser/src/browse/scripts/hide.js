/**
 * Takes a banner away without answering it, with its backdrop and its lock on scrolling.
 *
 * @param {HTMLElement} banner
 */
// eslint-disable-next-line no-unused-vars
function hide(banner) {
  const siblings = [...(banner.parentElement?.children ?? [])];
  const backdrops = siblings.filter(
    (it) =>
      getComputedStyle(it).position === "fixed" &&
      it.clientHeight >= innerHeight * 0.9 &&
      !it.firstElementChild &&
      !it.textContent?.trim() &&
      it.localName === "div",
  );
  for (const element of /** @type {HTMLElement[]} */ ([banner, ...backdrops])) {
    element.style.setProperty("display", "none", "important");
  }
  for (const root of [document.documentElement, document.body]) {
    if (getComputedStyle(root).overflowY === "hidden" && root.scrollHeight > innerHeight) {
      root.style.setProperty("overflow-y", "auto", "important");
    }
  }
}
