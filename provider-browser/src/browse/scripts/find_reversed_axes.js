/** Returns whether the page overflows to the left, and whether it overflows to the top. */
function findReversedAxes() {
  const root = document.body ?? document.documentElement;
  if (!root) return [false, false];
  const { direction, writingMode } = getComputedStyle(root);
  const isRightToLeft = direction === "rtl";
  if (writingMode === "horizontal-tb") return [isRightToLeft, false];
  return [writingMode.endsWith("-rl"), isRightToLeft !== (writingMode === "sideways-lr")];
}
