import { Outbox, RETRY_MS } from "./outbox.js";
import "./presses.js";
import { enlarge, ZOOM_KEYS } from "./zoom.js";

const COMPARE_MS = 5000;
const $ = (id) => document.getElementById(id);
const form = $("answers");
const questions = [...form.querySelectorAll(".question")];
const nameOf = (question) => question.querySelector("input").name;

let cases = [];
let place = 0;
let imageFailed = false;
// Whether the reader has typed over a grade, and so goes through the rows in order.
let retyping = false;
const outbox = new Outbox(showSaving);

const isOpen = (item, question) => item.answers[nameOf(question)] === null;
const isRated = (item) => !questions.some((question) => isOpen(item, question));

function record(name, value) {
  outbox.give(cases[place], name, value);
  say("stray", "");
  showProgress();
}

async function catchUp(adopt) {
  if ($("sheet").hidden) return;
  await outbox.compare(cases[place], adopt);
  showAnswers();
  showSaving();
}

// Sets text only if it differs, or a screen reader would announce it again at every retry.
function say(id, text) {
  if ($(id).textContent !== text) $(id).textContent = text;
}

function showSaving() {
  const { unsaved, fault, done } = outbox;
  const clash = unsaved.find(({ clashes }) => clashes);
  const count = unsaved.length > 1 ? `${unsaved.length} answers are` : "An answer is";
  say("saved", done ? "Saved" : fault || clash ? "Not saved" : "Saving…");
  say("fault", fault ? `${count} not saved: keep this page open. ${fault}` : "The server does not send the image.");
  $("relink").hidden = !fault && !imageFailed;
  $("clash").hidden = !clash;
  $("trouble").hidden = $("relink").hidden && !clash;
  $("leave").disabled = !done;
  if (clash) showClash(clash);
  describeEnd();
}

function showClash({ item, name }) {
  const question = questions.find((other) => nameOf(other) === name);
  const title = question ? (question.ariaLabel ?? "Preference") : "Comment";
  const worded = (value) => question?.querySelector(`input[value="${value}"]`)?.parentElement.textContent ?? value;
  say("clash-place", `Another tab has answered this. Case ${cases.indexOf(item) + 1}, ${title}`);
  say("clash-saved", `Saved: ${worded(item.saved[name]) || "nothing"}`);
  say("clash-mine", `In this tab, not saved: ${worded(item.answers[name]) || "nothing"}`);
  const settle = (answers) => () => {
    item.clashes.delete(name);
    outbox.give(item, name, answers[name]);
    showAnswers();
  };
  $("keep").onclick = settle(item.saved);
  $("replace").onclick = settle(item.answers);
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

function showImage() {
  // A browser keeps the old picture until the new one arrives, which would pair it with the wrong drafts.
  const image = Object.assign(new Image(), { id: "image", alt: "The image to be reported" });
  const load = () => (image.src = new URL(`images/${cases[place].key}`, outbox.link));
  image.onload = image.onerror = ({ type }) => {
    if (!image.isConnected) return;
    imageFailed = type === "error";
    if (imageFailed) setTimeout(() => image.isConnected && load(), RETRY_MS);
    if (imageFailed || !$("trouble").hidden) showSaving();
  };
  load();
  $("image").replaceWith(image);
}

function showAnswers() {
  const { answers } = cases[place];
  for (const input of form.querySelectorAll("input")) input.checked = input.value === String(answers[input.name]);
  // Setting it needlessly would end a word that an input method is composing.
  if ($("comment").value !== (answers.comment ?? "")) $("comment").value = answers.comment ?? "";
  showProgress();
}

function showCase(index) {
  if (index < 0) return;
  if (index >= cases.length) return showEnd();
  place = index;
  retyping = false;
  say("stray", "");
  const item = cases[place];
  showImage();
  showAnswers();
  $("place").textContent = `Case ${place + 1} of ${cases.length}`;
  for (const side of ["a", "b"]) $(`text-${side}`).textContent = item[side].trim();
  $("previous").disabled = place === 0;
  $("next").textContent = place === cases.length - 1 ? "Finish" : "Next";
  showOnly("sheet");
  focusOn(questions.find((question) => isOpen(item, question)) ?? questions[0]);
  for (const scroller of [window, $("work")]) scroller.scrollTo(0, 0);
  catchUp(true);
}

function describeEnd() {
  const left = cases.filter((item) => !isRated(item)).length;
  const [verdict, remainder] = !outbox.done
    ? ["Some answers are not saved yet", "Keep this page open until it says “Saved”."]
    : left
      ? [`${left} of ${cases.length} cases still to rate`,
        "A case needs all six grades and a preference. You can also finish another time, with the same reader id."]
      : ["Every case is rated", "Thank you. You can close this page, or go back and change any answer."];
  say("verdict", verdict);
  say("remainder", remainder);
  say("back", left ? "Go to the first unrated case" : "Back to the cases");
}

function showEnd() {
  describeEnd();
  showOnly("end");
  $("back").focus();
}

function focusOn(question, options) {
  if (question) (question.querySelector(":checked") ?? question.querySelector("input")).focus(options);
}

// Moves to the next row without a grade, so that the next digit replaces none.
function moveOn(question, options) {
  const [row, grades] = [questions.indexOf(question), questions.slice(0, -1)];
  const open = [...grades.slice(row + 1), ...grades.slice(0, row)].find((other) => isOpen(cases[place], other));
  focusOn(row < grades.length && open ? open : questions.at(-1), options);
}

async function join(reader) {
  const reply = await outbox.send("POST", "sheet", { reader });
  $("refusal").textContent = reply?.ok ? "" : (reply?.text ?? "The server does not answer. Ask for its new link.");
  if (!reply?.ok) return showWelcome();
  const sheet = JSON.parse(reply.text);
  cases = outbox.open(sheet.cases);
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

function choose(question, value) {
  question.querySelector(`input[value="${value}"]`).click();
  moveOn(question);
}

function grade(question, digit) {
  if (!question || question === questions.at(-1)) {
    return say("stray", `The key ${digit} changed nothing. To change a grade, go up to its row with ↑.`);
  }
  retyping ||= !isOpen(cases[place], question);
  choose(question, digit);
  if (retyping) focusOn(questions[questions.indexOf(question) + 1]);
}

function actionFor(key, target) {
  if ($("zoom").open) return ZOOM_KEYS[key];
  if (target === $("link")) return null;
  if (target === $("comment")) return key === "escape" && (() => focusOn(questions.at(-1)));
  const question = target.closest(".question") ?? questions.find((other) => isOpen(cases[place], other));
  const row = questions.indexOf(question);
  const overall = questions.at(-1);
  if (/^[1-5]$/.test(key)) return () => grade(question, key);
  return {
    a: () => choose(overall, "a"),
    t: () => choose(overall, "tie"),
    b: () => choose(overall, "b"),
    c: () => $("comment").focus(),
    z: () => $("viewer").click(),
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

$("comment").oninput = ({ target: { value } }) => record("comment", value.toWellFormed?.() ?? value);
form.addEventListener("click", ({ target, detail }) => {
  if (target.type !== "radio") return;
  record(target.name, target.name === "preference" ? target.value : Number(target.value));
  // Keys click too, with no `detail`, and move the focus themselves.
  if (!detail) return;
  retyping = false;
  moveOn(target.closest(".question"), { preventScroll: true });
});
$("relink").onsubmit = async (event) => {
  event.preventDefault();
  const moved = await outbox.moveTo($("link").value);
  $("wrong-link").hidden = moved;
  if (moved) $("relink").reset();
};
form.onsubmit = (event) => event.preventDefault();
$("welcome").onsubmit = (event) => {
  event.preventDefault();
  join($("reader").value);
};
$("leave").onclick = () => {
  sessionStorage.removeItem(location.pathname);
  $("welcome").reset();
  showWelcome();
};
$("viewer").onclick = () => enlarge($("image").src);
$("previous").onclick = () => showCase(place - 1);
$("next").onclick = () => showCase(place + 1);
$("back").onclick = () => showCase(Math.max(cases.findIndex((item) => !isRated(item)), 0));
addEventListener("focus", () => catchUp(true));
setInterval(() => document.hidden || outbox.sending || catchUp(false), COMPARE_MS);
addEventListener("beforeunload", (event) => outbox.done || event.preventDefault());

const returning = sessionStorage.getItem(location.pathname);
if (returning) join(returning);
else showWelcome();
