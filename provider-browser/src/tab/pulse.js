/**
 * Runs in an isolated world, which the page cannot see. Lets the page finish what it is doing, and
 * reports what it has planned.
 *
 * @param {string} channel The event that `timers.js` answers, where that is installed.
 * @param {boolean} isMain Hidden frames get no animation frames, so only the main one waits for one.
 */
async function pulse(channel, isMain) {
  // In a sandboxed document no callback would ever run, not even ours.
  if (matchMedia("(scripting: none)").matches) {
    return { animating: false, timers: null, setTimers: false };
  }
  /** A page that is never idle is read all the same. */
  const BUSY_MS = 100;
  const world = /** @type {{ownTimers?: number}} */ (globalThis);
  let lastTimer = 0;
  /** @param {number} delay */
  const sleep = (delay) =>
    new Promise((resolve) => {
      lastTimer = setTimeout(resolve, delay);
      world.ownTimers = (world.ownTimers ?? 0) + 1;
    });

  // All worlds draw the ids of frame callbacks and timers from the same counters, so a gap between
  // two of ours was taken by the page.
  let animating = false;
  if (isMain) {
    let before = 0;
    const frame = new Promise((resolve) => (before = requestAnimationFrame(resolve)));
    await Promise.race([frame, sleep(BUSY_MS)]);
    await new Promise((resolve) => requestIdleCallback(resolve, { timeout: BUSY_MS }));
    const after = requestAnimationFrame(() => {});
    cancelAnimationFrame(after);
    animating = after > before + 1;
  }

  // Timers run in order, so those that were due before this one have run after it.
  const start = performance.now();
  await sleep(1);
  let timers = null;
  performance.addEventListener(
    `${channel}-answer`,
    (event) => (timers = JSON.parse(/** @type {CustomEvent} */ (event).detail)),
    { once: true },
  );
  performance.dispatchEvent(new CustomEvent(channel, { detail: performance.now() - start }));
  return { animating, timers, setTimers: lastTimer > (world.ownTimers ?? 0) };
}
