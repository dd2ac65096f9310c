// Zoom, pan and paging for the images of a result. Today's image and the earlier one move together.
import {all, make, one} from "./shared.js";

const MOST_ZOOM = 12, STEP = 1.5;

function addViewer(viewer) {
  const tools = one(".tools", viewer);
  let zoom = 1, x = 0, y = 0;  // The shift is in fractions of the image, so that it suits both panes.

  function draw() {
    zoom = Math.min(MOST_ZOOM, Math.max(1, zoom));
    const limit = (1 - 1 / zoom) / 2;
    [x, y] = [x, y].map(shift => Math.min(limit, Math.max(-limit, shift)));
    for (const stage of all(".stage", viewer)) stage.style.transform = `scale(${zoom}) translate(${100 * x}%, ${100 * y}%)`;
    viewer.classList.toggle("zoomed", zoom > 1);
    viewer.style.setProperty("--zoom", zoom);
  }
  const zoomBy = factor => { zoom *= factor; draw(); };
  const moveBy = (right, down) => { x += right / zoom; y += down / zoom; draw(); };
  const addButton = (textContent, ariaLabel, onclick) => tools.append(make("button", {type: "button", textContent, ariaLabel, title: ariaLabel, onclick}));

  addButton("+", "Zoom in", () => zoomBy(STEP));
  addButton("−", "Zoom out", () => zoomBy(1 / STEP));
  addButton("Fit", "Fit the whole image", () => zoomBy(0));

  for (const pane of all(".pane", viewer)) {
    const figures = all("figure", pane), which = pane.matches(".earlier") ? "earlier image" : "image";
    let shown = Math.max(0, figures.findIndex(figure => "first" in figure.dataset));
    const turn = by => {
      shown = (shown + by + figures.length) % figures.length;
      figures.forEach((figure, index) => figure.classList.toggle("away", index !== shown));
    };
    turn(0);
    if (figures.length > 1) {
      addButton("‹", `Previous ${which}`, () => turn(-1));
      addButton("›", `Next ${which}`, () => turn(1));
    }
    const keys = {
      "+": () => zoomBy(STEP), "=": () => zoomBy(STEP), "-": () => zoomBy(1 / STEP), "0": () => zoomBy(0),
      ArrowLeft: () => zoom > 1 ? moveBy(0.1, 0) : turn(-1), ArrowRight: () => zoom > 1 ? moveBy(-0.1, 0) : turn(1),
      ArrowUp: () => moveBy(0, 0.1), ArrowDown: () => moveBy(0, -0.1),
    };
    pane.ariaLabel += ". Plus and minus zoom. The arrow keys pan, or go to another image.";
    pane.onkeydown = event => {
      const scrolls = zoom === 1 && /Up|Down/.test(event.key);
      if (keys[event.key] && !scrolls && !(event.ctrlKey || event.metaKey || event.altKey)) {
        event.preventDefault();
        keys[event.key]();
      }
    };
    pane.ondblclick = () => zoomBy(zoom < 4 ? 2 : 0);
    pane.addEventListener("wheel", event => {
      if (zoom === 1 && !event.ctrlKey) return;  // Until the user zooms in, the wheel scrolls the page.
      event.preventDefault();
      zoomBy(Math.exp(-event.deltaY / 400));
    }, {passive: false});
    let last;
    pane.onpointerdown = event => { last = event; pane.setPointerCapture(event.pointerId); };
    pane.onlostpointercapture = () => { last = undefined; };
    pane.onpointermove = event => {
      if (last?.pointerId !== event.pointerId) return;
      const stage = one(".stage", figures[shown]);
      moveBy((event.clientX - last.clientX) / stage.offsetWidth, (event.clientY - last.clientY) / stage.offsetHeight);
      last = event;
    };
  }

  const earlier = one(".earlier", viewer);
  if (earlier) {
    const label = make("label", {className: "choice", textContent: "Earlier image"});
    label.prepend(make("input", {type: "checkbox", checked: true, onchange: ({target}) => { earlier.hidden = !target.checked; }}));
    tools.append(label);
  }
}

all(".viewer").forEach(addViewer);
