// Traces that are ticked for comparison, on any page. They are remembered for as long as this tab is open.
import {all, make, one} from "./shared.js";

const KEY = "curbside-compare", boxes = all("input[name=trace]"), tray = one("#tray");
const ticked = () => JSON.parse(sessionStorage.getItem(KEY) ?? "[]");

function show(traces) {
  sessionStorage.setItem(KEY, JSON.stringify(traces));
  for (const box of boxes) box.checked = traces.some(trace => trace.id === box.value);
  tray.hidden = !traces.length || !boxes.length;
  tray.replaceChildren(`To compare: ${traces.map(trace => trace.name).join(" and ")}. `);
  if (traces.length === 2) {
    const href = `/diff?trace=${traces[0].id}&trace=${traces[1].id}`;
    tray.append(make("a", {href, textContent: "Compare the two ticked", onclick: () => sessionStorage.removeItem(KEY)}));
  } else {
    tray.append("Tick another, here or on any page.");
  }
  tray.append(" ", make("button", {type: "button", textContent: "Clear", onclick: () => show([])}));
}

for (const box of boxes) box.onchange = () => {
  const others = ticked().filter(trace => trace.id !== box.value);
  show(box.checked ? [...others.slice(-1), {id: box.value, name: box.dataset.name}] : others);
};
addEventListener("pageshow", () => show(ticked()));
show(ticked());
