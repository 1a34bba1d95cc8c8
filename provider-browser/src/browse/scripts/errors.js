/**
 * Runs before the page's scripts, in its own world, since no other hears of its errors. A page
 * cannot list listeners, and these call nothing that it could replace or watch.
 *
 * @param {string} mark Tells these messages from the page's own.
 */
// eslint-disable-next-line no-unused-vars
function reportErrors(mark) {
  const { apply, getOwnPropertyDescriptor } = Reflect;
  const { isError } = /** @type {{isError?: (value: unknown) => boolean}} */ (Error);
  const log = console.debug;

  /**
   * @param {string} type
   * @param {object} prototype Of such an event.
   * @param {string} property
   */
  function listen(type, prototype, property) {
    const getter = /** @type {() => unknown} */ (getOwnPropertyDescriptor(prototype, property)?.get);
    addEventListener(type, (event) => {
      if (!event.isTrusted) return;
      const cause = apply(getter, event, []);
      const message = isError?.(cause)
        ? getOwnPropertyDescriptor(/** @type {object} */ (cause), "message")?.value
        : cause;
      log(mark + (typeof message === "string" ? message : "a promise was rejected"));
    });
  }

  listen("error", ErrorEvent.prototype, "message");
  listen("unhandledrejection", PromiseRejectionEvent.prototype, "reason");
}
