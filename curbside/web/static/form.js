// The consult form. What is typed is kept with this entry of the browser's history, so a reload or Back
// brings it back, and a new form never starts with the last patient's text.
import {loadFiles, newKey, saveFiles, saveText} from "./drafts.js";
import {checkFields, fault, relabelled} from "./fields.js";
import {Unreachable, all, make, one, send, whileBusy} from "./shared.js";

const form = one("#consult"), drop = one("#drop"), FIELDS = ["history", "specialty", "case-id"];
const files = new Set(), draft = history.state ?? {key: newKey()};
let sent = draft.sent;

const valueOf = field => field.type === "file" ? field.files[0] : field.value;
const valuesOf = entry => Object.fromEntries(all("[name]", entry).map(field => [field.name, valueOf(field)]));
const entries = kind => all(`#${kind}s .entry`).map(valuesOf);
const filled = kind => all(`#${kind}s .entry`).filter(entry =>
  all("[name]:not([name=max_answers])", entry).some(field => field.value.trim() || field.validity.badInput));

const fileCount = () => files.size + entries("prior").filter(prior => prior.image).length;

function keep() {
  const fields = Object.fromEntries(FIELDS.map(id => [id, one(`#${id}`).value]));
  const prior = entries("prior").map(({image, ...text}) => text);
  saveText({key: draft.key, fields, question: entries("question"), prior, sent, files: fileCount()});
}

function keepFiles() {
  keep();
  return saveFiles(draft.key, {images: [...files], priors: entries("prior").map(prior => prior.image)});
}

function addEntry(kind, values = {}) {
  const entry = one(`#${kind}`).content.firstElementChild.cloneNode(true);
  for (const field of all("[name]", entry)) field.value = values[field.name] ?? field.value;
  one(`#${kind}s`).append(entry);
  return entry;
}

// The server draws the thumbnails, since a browser cannot show DICOM, TIFF or HEIC.
let previews = Promise.resolve();
function addFile(file) {
  const item = one("#thumbnail").content.firstElementChild.cloneNode(true), button = one("button", item);
  one("span", item).textContent = file.name;
  button.ariaLabel = `Remove ${file.name}`;
  button.onclick = () => { files.delete(file); item.remove(); one("#files").focus(); keepFiles(); };
  files.add(file);
  one("#chosen").append(item);
  previews = previews.then(async () => {
    try {
      const thumbnail = await (await send("POST", "/api/previews", file)).blob();
      if (thumbnail.size) one("img", item).src = URL.createObjectURL(thumbnail);
    } catch (error) {
      if (!(error instanceof Unreachable)) button.before(make("span", {className: "error", textContent: error.message}));
    }
  });
}

function asDataUrl(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(new Error(`${file.name} cannot be read. Choose it again, and choose files, not folders.`));
    reader.readAsDataURL(file);
  });
}

function checkFiles(priors) {
  const {mostImages, mostBytes} = form.dataset, chosen = [...files];
  if (!chosen.length) throw new Error("Add at least one image.");
  if (chosen.length > mostImages) {
    throw new Error(`A case may have ${mostImages} images, and this has ${chosen.length}. Remove some, such as ${chosen.at(-1).name}.`);
  }
  const everything = [...chosen, ...priors.map(prior => prior.image).filter(Boolean)].sort((a, b) => b.size - a.size);
  if (everything.reduce((sum, file) => sum + file.size, 0) * 4 / 3 > mostBytes) {
    throw new Error(`These files are too large to send together. The largest is ${everything[0].name}.`);
  }
}

function questionOf(entry) {
  const values = valuesOf(entry), options = values.options.split(",").map(option => option.trim()).filter(Boolean);
  const choices = one("[name=options]", entry);
  if (options.length === 1) throw fault(choices, "give two or more, separated by commas, or none.");
  if (new Set(options.map(option => option.toLowerCase())).size < options.length) throw fault(choices, "give each only once.");
  return {...values, options, max_answers: Number(values.max_answers)};
}

// The server counts only the entries that were sent. Where it names no key, it means the choices or the image.
function fieldOf(name, rows) {
  const [kind, number, key = kind === "Prior" ? "image" : "options"] = name.split(" "), entry = rows[kind]?.[number - 1];
  if (entry) return all("[name]", entry).find(field => field.name === key);
  return FIELDS.includes(name) && one(`#${name}`);
}

async function consult() {
  await restored;
  const rows = {Question: filled("question"), Prior: filled("prior")}, priors = rows.Prior.map(valuesOf);
  checkFiles(priors);
  Object.values(rows).flat().forEach(checkFields);
  const questions = rows.Question.map(questionOf);
  const body = {
    id: one("#case-id").value.trim() || "case",
    specialty: one("#specialty").value || null,
    history: one("#history").value,
    images: await Promise.all([...files].map(asDataUrl)),
    priors: await Promise.all(priors.map(async prior => ({...prior, image: prior.image && await asDataUrl(prior.image)}))),
    questions,
  };
  try {
    sent = (await (await send("POST", "/api/consults", body)).json()).address;
  } catch (error) {
    error.message = error.message.replace(/^Image (\d+):/, (place, number) => `${[...files][number - 1].name}, ${place}`);
    throw relabelled(error, name => fieldOf(name, rows));
  }
  await keepFiles();
  location.assign(sent);
}

function showSent() {
  one("#sent").hidden = !sent;
  one("#sent a").href = sent ?? "/";
}

async function restore() {
  for (const id of draft.fields ? FIELDS : []) one(`#${id}`).value = draft.fields[id];
  draft.question?.forEach(values => addEntry("question", values));
  const priors = draft.prior?.map(values => addEntry("prior", values)), kept = await loadFiles(draft.key);
  kept?.images.forEach(addFile);
  kept?.priors.forEach((image, index) => {
    const chosen = new DataTransfer();
    if (image) chosen.items.add(image);
    if (priors?.[index]) one("[name=image]", priors[index]).files = chosen.files;
  });
  // A reload can come before the browser has stored a file, or after it has deleted it.
  if (fileCount() < draft.files) {
    one("#problem").textContent = "Not every image could be kept. Check today's and each prior's, and choose the missing ones again.";
    one("#problem").hidden = false;
  }
}

const restored = restore();
addEventListener("pageshow", showSent);
showSent();

const take = chosen => { [...chosen].forEach(addFile); keepFiles(); };
one("#files").onchange = ({target}) => { take(target.files); target.value = ""; };
drop.ondragover = event => { event.preventDefault(); drop.classList.add("over"); };
drop.ondragleave = () => drop.classList.remove("over");
drop.ondrop = event => { event.preventDefault(); drop.classList.remove("over"); take(event.dataTransfer.files); };
one("#sent a[href='/']:last-child").onclick = () => history.replaceState(null, "");
form.oninput = ({target}) => target.name === "image" ? keepFiles() : keep();
form.onclick = ({target}) => {
  if (target.dataset.add) one("[name]", addEntry(target.dataset.add)).focus();
  if ("remove" in target.dataset) { target.closest(".entry").remove(); keepFiles(); }
};
form.onsubmit = event => { event.preventDefault(); whileBusy(one(".primary"), one("#problem"), consult); };
