/**
 * What decides how an element can be operated.
 *
 * @param {Element} element
 */
// eslint-disable-next-line no-unused-vars
function inspect(element) {
  const TYPED = ["text", "search", "email", "url", "tel", "password", "number"];
  const PICKED = ["date", "time", "datetime-local", "month", "week", "color", "range"];
  const control = (element instanceof HTMLLabelElement && element.control) || element;
  const input = control instanceof HTMLInputElement ? control : null;
  const html = control instanceof HTMLElement ? control : null;

  const kind = () => {
    if (control instanceof HTMLSelectElement) return "select";
    if (control.matches("input[readonly], textarea[readonly]")) return "other";
    if (input && PICKED.includes(input.type)) return "picker";
    const isTyped = input ? TYPED.includes(input.type) : control instanceof HTMLTextAreaElement;
    return isTyped || html?.isContentEditable ? "text" : "other";
  };
  const isChecked = () => {
    if (input?.type === "checkbox" || input?.type === "radio") return input.checked;
    const state = control.ariaChecked ?? control.ariaPressed;
    return state === null ? null : state === "true";
  };
  const link = element.closest("a[href]:not([download])");
  const { x, y, width, height } = element.getBoundingClientRect();
  return {
    connected: element.isConnected,
    kind: kind(),
    checked: isChecked(),
    is_number: input?.type === "number",
    max_length: input?.maxLength ?? (control instanceof HTMLTextAreaElement ? control.maxLength : -1),
    text: element instanceof HTMLElement ? element.innerText.slice(0, 10000) : "",
    scheme: link instanceof HTMLAnchorElement ? link.protocol.slice(0, -1) : "",
    corners: [
      { x, y },
      { x: x + width, y: y + height },
    ],
  };
}
