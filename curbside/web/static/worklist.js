// Sends a list's files, and follows the list until every case is done.
import {Unreachable, all, one, send, whileBusy} from "./shared.js";

const MOST_FILES = 1000, form = one("#upload"), reading = one("#reading"), state = one("#state");

function say(text) {
  if (state.textContent !== text) state.textContent = text;  // A screen reader reads out every change.
}

async function upload() {
  const files = all("input[type=file]", form).flatMap(input => [...input.files]), body = new FormData();
  const most = form.dataset.mostBytes;
  if (!files.length) throw new Error("Choose some images, or a table with its images.");
  if (files.length > MOST_FILES || files.reduce((sum, file) => sum + file.size, 0) > most) {
    throw new Error(`A list may have ${MOST_FILES} files and ${most / 2 ** 20} MiB. Split it, or use curbside consult --csv.`);
  }
  for (const file of files) body.append("files", file, file.webkitRelativePath || file.name);
  say("Sending and checking the files.");
  const response = await fetch("/api/worklists", {method: "POST", body}).catch(() => null);
  say("");
  if (!response) throw new Error("The server cannot be reached, or a file has changed since it was chosen. Choose it again.");
  const reply = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(reply.detail || `The server answered ${response.status}.`);
  form.reset();  // A second click, while the next page loads, then has nothing to send.
  location.assign(reply.page);
}

async function follow() {
  try {
    const {cases, waiting} = await (await send("GET", `/api/worklists/${reading.dataset.list}`)).json();
    if (!waiting) return location.reload();
    say(`${cases - waiting} of ${cases} cases are done.`);
    Object.assign(one("progress"), {max: cases, value: cases - waiting});
  } catch (error) {
    say(error.message);
    if (!(error instanceof Unreachable)) return;
  }
  setTimeout(follow, 1000);
}

form?.addEventListener("submit", event => {
  event.preventDefault();
  whileBusy(one("button", form), one("#problem"), upload);
});
if (reading) follow();
