// Tells what one page, frame or worker sees of the browser, and what the server saw of it.
globalThis.witness = async () => {
  let inspected = false;
  Error.prepareStackTrace = () => (inspected = true);
  console.debug(new Error());
  delete Error.prepareStackTrace;

  const { locale, timeZone } = Intl.DateTimeFormat().resolvedOptions();
  const { userAgent, platform, languages, hardwareConcurrency, onLine } = navigator;
  const hints = await navigator.userAgentData.getHighEntropyValues(["fullVersionList"]);
  return {
    identity: { userAgent, platform, languages, hardwareConcurrency, onLine, locale, timeZone, hints },
    headers: await (await fetch("/signs/headers")).json(),
    webdriver: navigator.webdriver,
    inspected,
  };
};

if (globalThis.ServiceWorkerGlobalScope) {
  addEventListener("message", async (event) => event.source.postMessage(await globalThis.witness()));
} else if (globalThis.SharedWorkerGlobalScope) {
  addEventListener("connect", async (event) => event.ports[0].postMessage(await globalThis.witness()));
} else if (globalThis.DedicatedWorkerGlobalScope) {
  globalThis.witness().then((seen) => postMessage(seen));
} else if (parent !== window) {
  globalThis.witness().then((seen) => parent.postMessage(seen, "*"));
}
