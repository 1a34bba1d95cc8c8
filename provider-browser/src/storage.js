/**
 * Adds `items` to this origin's localStorage, and returns all that it then holds.
 *
 * @param {{name: string, value: string}[]} items
 */
function exchangeStorage(items) {
  for (const { name, value } of items) localStorage.setItem(name, value);
  return Array.from({ length: localStorage.length }, (_, index) => {
    const name = localStorage.key(index) ?? "";
    return { name, value: localStorage.getItem(name) };
  });
}
