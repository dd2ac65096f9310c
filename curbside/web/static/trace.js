// Choosing a run shows it at once, and puts it in the address, so that it can be linked to and outlasts a reload.
import {all} from "./shared.js";

const links = all(".tree a");
for (const link of links) link.onclick = event => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  history.replaceState(null, "", link.href);
  for (const other of links) {
    other.ariaCurrent = String(other === link);
    document.getElementById(other.dataset.run).hidden = other !== link;
  }
  document.getElementById(link.dataset.run).scrollIntoView({block: "nearest"});
};
