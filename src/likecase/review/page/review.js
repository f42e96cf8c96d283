const RETRY_MS = 2000;
const TIMEOUT_MS = 10000;
const $ = (id) => document.getElementById(id);
const form = $("answers");
const questions = [...form.querySelectorAll(".question")];
const nameOf = (question) => question.querySelector("input").name;

let cases = [];
let place = 0;
const unsaved = new Map();
let saving = false;

const isOpen = (item, question) => item.answers[nameOf(question)] === null;
const isRated = (item) => !questions.some((question) => isOpen(item, question));

function send(method, address, body) {
  const headers = { "Content-Type": "application/json" };
  return fetch(address, { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(TIMEOUT_MS) });
}

// One request at a time, so that an earlier answer can never overtake its correction.
async function flush() {
  if (saving) return;
  saving = true;
  $("saved").textContent = "Saving…";
  while (unsaved.size) {
    const [[key, answers]] = unsaved;
    const response = await send("PATCH", `answers/${key}`, answers).catch(() => null);
    $("trouble").hidden = Boolean(response?.ok);
    if (response?.ok) {
      if (unsaved.get(key) === answers) unsaved.delete(key);
      continue;
    }
    $("saved").textContent = "Not saved";
    $("trouble").textContent =
      response?.status === 403
        ? "Your last answers are not saved: the server was restarted. Open its new link, and give them again."
        : "Your last answers are not saved yet. Keep this page open: it tries again until the server takes them.";
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
  $("saved").textContent = "Saved";
  saving = false;
}

function record(name, value) {
  const item = cases[place];
  item.answers[name] = value;
  unsaved.set(item.key, { ...unsaved.get(item.key), [name]: value });
  showProgress();
  flush();
}

function showOnly(view) {
  for (const id of ["welcome", "sheet", "end"]) $(id).hidden = id !== view;
  $("who").hidden = view === "welcome";
}

function showProgress() {
  $("progress").textContent = `${cases.filter(isRated).length} of ${cases.length} rated`;
  cases.forEach((item, index) => {
    const step = $("steps").children[index];
    step.classList.toggle("rated", isRated(item));
    step.ariaCurrent = index === place ? "step" : null;
    step.ariaLabel = step.title = `Case ${index + 1}, ${isRated(item) ? "rated" : "not rated"}`;
  });
}

function showCase(index) {
  if (index < 0) return;
  if (index >= cases.length) return showEnd();
  place = index;
  const item = cases[place];
  // A browser keeps the old picture until the new one arrives, which would pair it with the wrong drafts.
  const image = Object.assign($("image").cloneNode(), { src: `images/${item.key}` });
  image.onerror = () => (image.alt = "The image did not load. Reload the page.");
  image.alt = "The image to be reported";
  $("image").replaceWith(image);
  $("place").textContent = `Case ${place + 1} of ${cases.length}`;
  for (const side of ["a", "b"]) $(`text-${side}`).textContent = item[side].trim();
  for (const input of form.querySelectorAll("input")) input.checked = input.value === String(item.answers[input.name]);
  $("comment").value = item.answers.comment ?? "";
  $("previous").disabled = place === 0;
  $("next").textContent = place === cases.length - 1 ? "Finish" : "Next";
  showProgress();
  showOnly("sheet");
  focusOn(questions.find((question) => isOpen(item, question)) ?? questions[0]);
  for (const scroller of [window, $("work")]) scroller.scrollTo(0, 0);
}

function showEnd() {
  const left = cases.filter((item) => !isRated(item)).length;
  $("verdict").textContent = left ? `${left} of ${cases.length} cases still to rate` : "Every case is rated";
  $("remainder").textContent = left
    ? "A case needs all six grades and a preference. You can also finish another time, with the same reader id."
    : "Thank you. You can close this page, or go back and change any answer.";
  $("back").textContent = left ? "Go to the first of them" : "Back to the cases";
  showOnly("end");
  $("back").focus();
}

function focusOn(question) {
  if (question) (question.querySelector(":checked") ?? question.querySelector("input")).focus();
}

async function join(reader) {
  const response = await send("POST", "sheet", { reader }).catch(() => null);
  if (!response?.ok) {
    $("refusal").textContent = response ? await response.text() : "The server does not answer.";
    return showWelcome();
  }
  const sheet = await response.json();
  cases = sheet.cases;
  sessionStorage.setItem(location.pathname, sheet.reader);
  $("reader-name").textContent = sheet.reader;
  const steps = cases.map((_, index) =>
    Object.assign(document.createElement("button"), { tabIndex: -1, onclick: () => showCase(index) }),
  );
  $("steps").replaceChildren(...steps);
  if (cases.every(isRated)) showEnd();
  else showCase(cases.findIndex((item) => !isRated(item)));
}

function showWelcome() {
  showOnly("welcome");
  $("reader").focus();
}

function enlarge() {
  $("large").src = $("image").src;
  $("zoom").showModal();
}

function choose(question, value) {
  question.querySelector(`input[value="${value}"]`).click();
  focusOn(questions[questions.indexOf(question) + 1] ?? question);
}

function actionFor(key, target) {
  if ($("zoom").open) return key === "z" && (() => $("zoom").close());
  if (target === $("comment")) return key === "escape" && (() => focusOn(questions.at(-1)));
  const question = target.closest(".question") ?? questions.find((other) => isOpen(cases[place], other));
  const row = questions.indexOf(question);
  const overall = questions.at(-1);
  if (/^[1-5]$/.test(key)) return question && question !== overall && (() => choose(question, key));
  return {
    a: () => choose(overall, "a"),
    t: () => choose(overall, "tie"),
    b: () => choose(overall, "b"),
    c: () => $("comment").focus(),
    z: enlarge,
    n: () => showCase(place + 1),
    p: () => showCase(place - 1),
    enter: target.matches("input") && (() => showCase(place + 1)),
    arrowdown: () => focusOn(questions[row + 1]),
    arrowup: () => focusOn(questions[Math.max(row - 1, 0)]),
  }[key];
}

document.addEventListener("keydown", (event) => {
  if ($("sheet").hidden || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const action = actionFor(event.key.toLowerCase(), event.target);
  if (!action) return;
  event.preventDefault();
  // A key held too long must not grade the rows below as well.
  if (!event.repeat) action();
});

form.addEventListener("input", ({ target: { name, value } }) => {
  if (name === "comment") record(name, value.toWellFormed?.() ?? value);
  else record(name, name === "preference" ? value : Number(value));
});
form.onsubmit = (event) => event.preventDefault();
$("welcome").onsubmit = (event) => {
  event.preventDefault();
  join($("reader").value);
};
$("leave").onclick = () => {
  sessionStorage.removeItem(location.pathname);
  location.reload();
};
$("viewer").onclick = enlarge;
$("previous").onclick = () => showCase(place - 1);
$("next").onclick = () => showCase(place + 1);
$("back").onclick = () => showCase(Math.max(cases.findIndex((item) => !isRated(item)), 0));
addEventListener("beforeunload", (event) => unsaved.size && event.preventDefault());

const returning = sessionStorage.getItem(location.pathname);
if (returning) join(returning);
else showWelcome();
