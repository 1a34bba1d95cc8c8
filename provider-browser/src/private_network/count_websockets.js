/**
 * Counts the WebSockets that are connecting to `url`.
 *
 * @param {WebSocket[]} candidates Every object that inherits from `WebSocket.prototype`.
 * @param {string} url
 */
function countWebSockets(candidates, url) {
  return candidates.filter((socket) => {
    try {
      return socket.url === url && socket.readyState === 0;
    } catch {
      // The getters throw for the prototype of a subclass.
      return false;
    }
  }).length;
}
