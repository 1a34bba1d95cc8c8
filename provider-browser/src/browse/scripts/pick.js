/**
 * Sets a date, colour or range input, whose picker is the browser's and takes no text.
 *
 * @param {HTMLInputElement} input
 * @param {string} value
 */
// eslint-disable-next-line no-unused-vars
function pick(input, value) {
  const earlier = input.value;
  input.value = value;
  const isNumber = input.type === "range" && input.valueAsNumber === Number(value);
  if (!isNumber && input.value.toLowerCase() !== value.toLowerCase()) {
    input.value = earlier;
    return { Err: { bad_value: { input_type: input.type } } };
  }
  input.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  input.dispatchEvent(new Event("change", { bubbles: true }));
  return { Ok: null };
}
