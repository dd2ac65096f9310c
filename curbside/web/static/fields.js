// A fault in a form names its field by the label on the page, and puts the cursor there.
import {all} from "./shared.js";

export function fault(field, cause) {
  const label = field.ariaLabel ?? field.labels[0].firstChild.textContent, entry = field.closest(".entry");
  const place = entry ? `${entry.dataset.kind} ${[...entry.parentNode.children].indexOf(entry) + 1}, ` : "";
  field.focus();
  return new Error(`${place}“${label}”: ${cause}`);
}

// What the markup asks of each field. Its `data-wanted` says that in words.
export function checkFields(root) {
  const wrong = all("input, textarea", root).find(field => !field.validity.valid || (field.required && !field.value.trim()));
  if (wrong) throw fault(wrong, wrong.dataset.wanted ?? "fill this in.");
}

// The server names a field by its key, as in "Question 1 text: …". `find` gives the field for such a name, if there is one.
export function relabelled(error, find) {
  const [, name, cause] = error.message.match(/^([\w. ]+): (.*?\.(?= [\w. ]+: )|.*)/s) ?? [], field = name && find(name);
  return field ? fault(field, cause) : error;
}
