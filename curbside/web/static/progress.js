// Follows a job by asking after it, which outlasts a restart of the server and needs nothing of a proxy.
import {Unreachable, all, one, send} from "./shared.js";

const state = one("#state"), problem = one("#problem");

function say(text) {
  if (state.textContent !== text) state.textContent = text;  // A screen reader reads out every change.
}

function describe(job) {
  if (job.status === "queued") return job.ahead ? `Waiting in the queue, behind ${job.ahead} other${job.ahead > 1 ? "s" : ""}.` : "About to start.";
  if (job.kind === "stress") return `Running. Answers tested so far: ${job.steps.length}.`;
  return job.steps.length > 1 ? "Running." : "Running. The first consult also loads the models, which can take a minute.";
}

async function ask() {
  try {
    const job = await (await send("GET", `/api/consults/${one("#progress").dataset.job}`)).json();
    if (job.status === "done") return location.replace(job.page);
    if (job.status === "failed") throw new Error(job.error);
    say(describe(job));
    for (const item of all("#agents li")) item.classList.toggle("done", job.steps.includes(item.dataset.agent));
  } catch (error) {
    if (!(error instanceof Unreachable)) {
      say("It has stopped. Go back to the form, which still holds what you sent.");
      return Object.assign(problem, {hidden: false, textContent: error.message});
    }
    say("The server cannot be reached. This work is saved, and goes on when the server is back.");
  }
  setTimeout(ask, 500);
}

ask();
