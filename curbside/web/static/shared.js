// Text from a user or a model is only ever set as textContent.
export const one = (selector, root = document) => root.querySelector(selector);
export const all = (selector, root = document) => [...root.querySelectorAll(selector)];
export const make = (tag, properties = {}) => Object.assign(document.createElement(tag), properties);

export class Unreachable extends Error {}

// The last request that queued a job. Its button stays on screen while the next page loads, and may be clicked again.
let queued;
addEventListener("pageshow", () => { queued = undefined; });

// Sends JSON, or a file as it is. A refusal is thrown with the server's own words.
export async function send(method, path, body) {
  const isFile = body instanceof Blob, content = isFile ? body : JSON.stringify(body);
  if (queued?.path === path && queued.content === content) return new Response(queued.job);
  let response;
  try {
    response = await fetch(path, {
      method,
      headers: isFile ? {} : {"Content-Type": "application/json"},
      body: content,
    });
  } catch {
    throw new Unreachable("The Curbside server cannot be reached. Nothing here is lost: start it, and try again.");
  }
  if (response.status === 202) queued = {path, content, job: await response.clone().text()};
  if (response.ok) return response;
  if ([502, 503, 504].includes(response.status)) throw new Unreachable("The Curbside server is not answering. Try again shortly.");
  if (response.status === 401) throw new Error("You are signed out. Reload this page to sign in again.");
  const reply = await response.json().catch(() => ({}));
  const tooLarge = response.status === 413 && "These files are too large to send together.";
  throw new Error(reply.detail || tooLarge || `The server answered ${response.status}.`);
}

// Runs `work`, and shows in `problem` why it failed if it does.
export async function whileBusy(button, problem, work) {
  if (button.ariaDisabled === "true") return;
  button.ariaDisabled = "true";  // A disabled button would lose the keyboard's place.
  problem.hidden = true;
  try {
    await work();
  } catch (error) {
    Object.assign(problem, {hidden: false, textContent: error.message});
    problem.scrollIntoView({block: "nearest"});
  }
  button.ariaDisabled = "false";
}
