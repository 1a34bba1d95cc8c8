// Calls to the service. The token lives in this tab's sessionStorage, and never in a cookie or URL.

const TOKEN = "abg-admin-token";

/** Fires `change` when the token is set or forgotten. */
export const session = new EventTarget();

export function isSignedIn() {
  return sessionStorage.getItem(TOKEN) !== null;
}

/** @param {string} token */
export async function signIn(token) {
  const response = /^[!-~]+$/.test(token) && (await send("GET", "api/status", token));
  if (!response || response.status === 401 || response.status === 403) {
    throw new Error("That is not the admin token.");
  }
  await answerOf(response);
  sessionStorage.setItem(TOKEN, token);
  session.dispatchEvent(new Event("change"));
}

export function signOut() {
  sessionStorage.removeItem(TOKEN);
  session.dispatchEvent(new Event("change"));
}

/**
 * @param {"GET" | "POST" | "PATCH" | "DELETE"} method
 * @param {string} path Relative, so that the console also works under a proxy's prefix.
 * @param {object} [body]
 * @returns {Promise<any>} The answer's JSON. An error has the service's `detail` as its message.
 */
export async function call(method, path, body) {
  const response = await send(method, path, sessionStorage.getItem(TOKEN) ?? "", body);
  if (response.status === 401) signOut();
  return answerOf(response);
}

/**
 * @param {string} method
 * @param {string} path
 * @param {string} token
 * @param {object} [body]
 */
async function send(method, path, token, body) {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  try {
    return await fetch(path, { method, headers, body: JSON.stringify(body), cache: "no-store" });
  } catch (cause) {
    throw new Error("The service does not answer. Is abg serve still running?", { cause });
  }
}

/** @param {Response} response */
async function answerOf(response) {
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  throw new Error(answer?.detail ?? `The service answered with status ${response.status}.`);
}
