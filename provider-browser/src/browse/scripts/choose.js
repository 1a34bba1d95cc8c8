/**
 * Chooses an option of a `<select>` by its label or value, and says whether the down arrow must yet
 * be pressed. A drop-down is left just above the option, so that the page sees one real change.
 *
 * @param {HTMLSelectElement} select
 * @param {string} wanted
 * @param {string[][] | null} maskedTexts With a saved login, the label and value to match for each option.
 */
// eslint-disable-next-line no-unused-vars
function choose(select, wanted, maskedTexts) {
  /** @param {string} text */
  const plain = (text) => text.trim().replace(/\s+/g, " ").toLowerCase();
  const options = [...select.options].filter((it) => getComputedStyle(it).display !== "none");
  /** @param {HTMLOptionElement} it */
  const getTexts = (it) => (maskedTexts ? maskedTexts[it.index] ?? [""] : [it.label, it.value]);
  const option =
    options.find((it) => getTexts(it)[0] === wanted) ??
    options.find((it) => getTexts(it)[1] === wanted) ??
    options.find((it) => plain(getTexts(it)[0]) === plain(wanted));
  if (!option || option.matches(":disabled")) {
    const open = options.filter((it) => !it.matches(":disabled"));
    return { Err: { no_such_option: { options: open.map(({ label }) => label) } } };
  }
  if (option.selected) return { Ok: false };
  if (!select.multiple && select.size <= 1 && getComputedStyle(select).appearance !== "base-select") {
    select.selectedIndex = option.index - 1;
    return { Ok: true };
  }
  option.selected = true;
  select.dispatchEvent(new Event("input", { bubbles: true, composed: true }));
  select.dispatchEvent(new Event("change", { bubbles: true }));
  return { Ok: false };
}
