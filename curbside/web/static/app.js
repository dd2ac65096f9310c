// Text from a user or a model is only ever set as textContent.
const one = (selector, root = document) => root.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

async function post(path, body) {
  const response = await fetch(path, {method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify(body)});
  const reply = await response.json().catch(() => ({detail: `The server answered ${response.status}.`}));
  if (!response.ok) throw new Error(reply.detail);
  return reply;
}

// Follows a job to its end, then opens its page.
function follow(job, onStep = () => {}) {
  return new Promise((_, reject) => {
    const events = new EventSource(`/api/consults/${job.id}/events`);
    const fail = message => { events.close(); reject(new Error(message)); };
    events.addEventListener("step", event => onStep(JSON.parse(event.data)));
    events.addEventListener("done", event => { events.close(); location.assign(JSON.parse(event.data).page); });
    events.addEventListener("failed", event => fail(JSON.parse(event.data).error));
    events.onerror = () => fail("The connection was lost. Work that finishes will be under Traces.");
  });
}

async function whileBusy(button, label, work) {
  const before = button.textContent, problem = one("#problem");
  Object.assign(button, {disabled: true, textContent: label});
  problem.hidden = true;
  try {
    await work();
  } catch (error) {
    Object.assign(problem, {hidden: false, textContent: error.message});
    problem.scrollIntoView({block: "nearest"});
  }
  Object.assign(button, {disabled: false, textContent: before});
}

function asDataUrl(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(new Error(`${file.name} cannot be read. Drop files, not folders.`));
    reader.readAsDataURL(file);
  });
}

function consultForm(form) {
  const files = new Set(), drop = one("#drop");
  const take = chosen => [...chosen].forEach(file => {
    const chip = Object.assign(document.createElement("button"), {type: "button", textContent: `${file.name} ✕`});
    chip.onclick = () => { files.delete(file); chip.remove(); };
    files.add(file);
    one("#chosen").append(chip);
  });
  one("#files").onchange = event => { take(event.target.files); event.target.value = ""; };
  drop.ondragover = event => { event.preventDefault(); drop.classList.add("over"); };
  drop.ondragleave = () => drop.classList.remove("over");
  drop.ondrop = event => { event.preventDefault(); drop.classList.remove("over"); take(event.dataTransfer.files); };
  form.onclick = ({target}) => {
    if (target.dataset.add) one(`#${target.dataset.add}s`).append(one(`#${target.dataset.add}`).content.cloneNode(true));
    if ("remove" in target.dataset) target.closest(".entry").remove();
  };
  const entries = id => all(`#${id} .entry`).map(entry => Object.fromEntries(all("[name]", entry).map(f => [f.name, f.value])));
  form.onsubmit = event => {
    event.preventDefault();
    whileBusy(one(".primary"), "Consulting…", async () => {
      if (!files.size) throw new Error("Add at least one image.");
      const job = await post("/api/consults", {
        id: one("#case-id").value || "case",
        specialty: one("#specialty").value || null,
        history: one("#history").value,
        images: await Promise.all([...files].map(asDataUrl)),
        priors: entries("priors"),
        questions: entries("questions").map(q => ({...q, options: q.options.split(",").map(o => o.trim()).filter(Boolean)})),
      });
      all("#agents li").forEach(item => item.classList.remove("done"));
      one("#agents").scrollIntoView({block: "nearest"});
      await follow(job, step => one(`[data-agent="${step}"]`).classList.add("done"));
    });
  };
}

if (one("#consult")) consultForm(one("#consult"));

for (const form of all(".review")) form.onsubmit = event => {
  event.preventDefault();
  whileBusy(one("button", form), "Saving…", async () => {
    const review = {question_id: form.dataset.question, answer: new FormData(form).getAll("answer")};
    const saved = await post(`/api/traces/${form.dataset.trace}/reviews`, review);
    one("[role=status]", form).textContent = `Saved: ${saved.answer.join(", ")}`;
    one("#export").hidden = false;
  });
};

one("#stress")?.addEventListener("click", ({target}) => whileBusy(target, "Stress-testing, which can take minutes…",
  async () => follow(await post(`/api/traces/${target.dataset.trace}/stress`, {}))));

for (const button of all(".tree button")) button.onclick = () => all(".tree button").forEach(other => {
  other.setAttribute("aria-pressed", other === button);
  document.getElementById(other.dataset.run).hidden = other !== button;
});

// A page brought back by the browser's Back button would still look busy.
addEventListener("pageshow", event => event.persisted && location.reload());
