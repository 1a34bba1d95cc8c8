/** Milliseconds until the next of the page's running animations and transitions ends, if one will. */
// eslint-disable-next-line no-unused-vars
function nextAnimationEnd() {
  const left = document
    .getAnimations()
    .filter(({ playState, timeline }) => playState === "running" && timeline === document.timeline)
    .map((it) => Number(it.effect?.getComputedTiming().endTime) - Number(it.currentTime));
  const first = left.reduce((a, b) => Math.min(a, b), Infinity);
  return Number.isFinite(first) ? Math.max(first, 0) : null;
}
