/**
 * Whether Chromium now exposes other parts of the page than its markup says: only an element that
 * fills the screen, or also a part with `aria-hidden` that has the focus.
 */
// eslint-disable-next-line no-unused-vars
function isOverridden() {
  return Boolean(document.fullscreenElement ?? document.querySelector("[aria-hidden=true i]:focus-within"));
}
