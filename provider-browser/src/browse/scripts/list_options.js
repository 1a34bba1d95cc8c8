/**
 * Returns the label and value of each option.
 *
 * @param {HTMLSelectElement} select
 */
function listOptions(select) {
  return [...select.options].map(({ label, value }) => [label, value]);
}
