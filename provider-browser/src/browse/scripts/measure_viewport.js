/** Returns the frame's viewport in document coordinates, and its device pixels per CSS pixel. */
function measureViewport() {
  return [{ x: scrollX, y: scrollY, width: innerWidth, height: innerHeight }, devicePixelRatio];
}
