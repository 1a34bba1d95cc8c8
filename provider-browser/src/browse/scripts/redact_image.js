/**
 * Fills `regions` of a PNG with black, and returns a JPEG. Both images are in base64. The canvas is
 * never attached, so the page cannot observe it.
 *
 * @param {string} png
 * @param {{x: number, y: number, width: number, height: number}[]} regions In CSS pixels.
 * @param {number} quality From 1 to 100.
 */
async function redactImage(png, regions, quality) {
  // Glyphs and their antialiasing extend slightly past their boxes.
  const PADDING = 2;
  const bytes = Uint8Array.from(atob(png), (character) => character.charCodeAt(0));
  const bitmap = await createImageBitmap(new Blob([bytes]));
  const element = document.createElementNS("http://www.w3.org/1999/xhtml", "canvas");
  const canvas = /** @type {HTMLCanvasElement} */ (element);
  canvas.width = bitmap.width;
  canvas.height = bitmap.height;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.drawImage(bitmap, 0, 0);
  bitmap.close();
  context.scale(devicePixelRatio, devicePixelRatio);
  for (const { x, y, width, height } of regions) {
    context.fillRect(x - PADDING, y - PADDING, width + 2 * PADDING, height + 2 * PADDING);
  }
  const jpeg = canvas.toDataURL("image/jpeg", quality / 100).split(",")[1];
  if (!jpeg) throw new RangeError("the canvas could not be encoded");
  return jpeg;
}
