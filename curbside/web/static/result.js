// What can be done with a result: a follow-up question, reviews, a stress test and printing.
import {saveText} from "./drafts.js";
import {checkFields, relabelled} from "./fields.js";
import {all, one, send, whileBusy} from "./shared.js";

// What is typed and not yet saved, by its question's id. The follow-up has none.
const typed = new Map(history.state);
for (const field of all("#follow-up input, .review input:not([type])")) {
  const key = field.form.dataset.question;
  if (typed.has(key)) {
    field.value = typed.get(key);
    for (const fold of all("details").filter(fold => fold.contains(field))) fold.open = true;
  }
  field.oninput = () => saveText(typed.set(key, field.value));
}

async function start(path, body) {
  location.assign((await (await send("POST", path, body)).json()).address);
}

one("#follow-up")?.addEventListener("submit", event => {
  const form = event.target;
  event.preventDefault();
  whileBusy(one("button", form), one(".problem", form), async () => {
    checkFields(form);
    await start(`/api/traces/${form.dataset.trace}/follow-up`, {questions: [form.question.value]})
      .catch(error => { throw relabelled(error, name => name.startsWith("Question") && form.question); });
  });
});

one("#stress")?.addEventListener("click", ({target}) =>
  whileBusy(target, one(".actions .problem"), () => start(`/api/traces/${target.dataset.trace}/stress`, {})));

// Back may bring this page from the browser's memory, from before its follow-up.
addEventListener("pageshow", ({persisted}) => persisted && location.reload());

one("#print").onclick = () => print();

// One review can overrule another, so what is said of each is taken afresh from the server's page.
async function showReviews() {
  const text = await (await send("GET", `/consults/${one("#stress").dataset.trace}`)).text();
  const fresh = all(".review [role=status]", new DOMParser().parseFromString(text, "text/html"));
  all(".review [role=status]").forEach((status, index) => {
    if (!status.isEqualNode(fresh[index])) status.replaceChildren(...fresh[index].childNodes);
  });
}

for (const form of all("form.review")) {
  const withdraw = one(".withdraw", form), button = one("button", form);
  const save = answer => whileBusy(button, one(".problem", form), async () => {
    const review = {question_id: form.dataset.question, answer};
    const reply = await send("POST", `/api/traces/${form.dataset.trace}/reviews`, review)
      .catch(error => { throw relabelled(error, name => name.startsWith("answer") && one("[aria-label]", form)); });
    withdraw.hidden = !(await reply.json()).answer.length;
    typed.delete(form.dataset.question);
    saveText(typed);
    await showReviews();
  });
  form.onsubmit = event => { event.preventDefault(); save(new FormData(form).getAll("answer")); };
  withdraw.onclick = () => { button.focus(); save([]); };
}
