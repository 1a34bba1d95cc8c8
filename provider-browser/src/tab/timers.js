/**
 * Runs in the page's own world before its scripts, and keeps a list of its pending timers.
 * `pulse.js` asks for the list with an event, so the page gains no global.
 *
 * @param {string} channel The type of that event.
 */
function watchTimers(channel) {
  /** @type {Map<unknown, {due: number, period?: number, callback: unknown}>} */
  const timers = new Map();
  const now = performance.now.bind(performance);
  const { apply } = Reflect;
  const { stringify } = JSON;

  /**
   * @param {"setTimeout" | "setInterval" | "clearTimeout" | "clearInterval"} name
   * @param {(result: unknown, args: unknown[]) => void} note
   */
  function observe(name, note) {
    const observed = new Proxy(window[name], {
      apply(original, self, args) {
        const result = apply(original, self, args);
        note(result, args);
        return result;
      },
    });
    Object.assign(window, { [name]: observed });
  }

  /** @param {unknown} delay */
  const milliseconds = (delay) => Math.max(Number(delay) || 0, 1);

  observe("setTimeout", (id, [callback, delay]) => {
    timers.set(id, { due: now() + milliseconds(delay), callback });
  });
  observe("setInterval", (id, [callback, delay]) => {
    const period = milliseconds(delay);
    timers.set(id, { due: now() + period, period, callback });
  });
  observe("clearTimeout", (_, [id]) => timers.delete(id));
  observe("clearInterval", (_, [id]) => timers.delete(id));

  /**
   * Whether a callback sets a timer for itself again, as a clock or a poll does.
   *
   * @param {unknown} callback
   */
  function renewsItself(callback) {
    if (typeof callback !== "function" || !/^\w+$/.test(callback.name)) return false;
    return new RegExp(`setTimeout\\(\\s*${callback.name}\\b`).test(String(callback));
  }

  /**
   * Whether a repeating callback works towards an end, which a clock does not.
   *
   * @param {unknown} callback
   */
  function countsDown(callback) {
    const ending = /\b(clearInterval|location|submit)\b/;
    return typeof callback === "function" && ending.test(String(callback));
  }

  performance.addEventListener(channel, (event) => {
    if (!(event instanceof CustomEvent)) return;
    // Every timer that was due `event.detail` milliseconds ago has run.
    const time = now();
    const ranUntil = time - event.detail;
    let once = Infinity;
    let repeating = Infinity;
    let countdown = Infinity;
    for (const [id, { due, period, callback }] of timers) {
      const wait = Math.max(due - time, 0);
      if (!period && due < ranUntil) {
        timers.delete(id);
      } else if (period || renewsItself(callback)) {
        const next = period && due <= time ? period - ((time - due) % period) : wait;
        repeating = Math.min(repeating, next);
        if (countsDown(callback)) countdown = Math.min(countdown, next);
      } else {
        once = Math.min(once, wait);
      }
    }
    const detail = stringify({ once, repeating, countdown });
    performance.dispatchEvent(new CustomEvent(`${channel}-answer`, { detail }));
  });
}
