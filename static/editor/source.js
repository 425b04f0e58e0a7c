// The YAML tab: line numbers, the line at fault, and unsaved text that outlives the page.
import { toast } from "../app/toast.js";

const form = document.getElementById("source");
const { text, revision } = form.elements;
const numbers = document.getElementById("numbers");
const revert = document.getElementById("revert");
const key = `unsaved-yaml ${location.pathname}`;
const LINE_HEIGHT = 20;
let sent = "";

const faultyLine = () => Number(document.getElementById("outcome").dataset.line ?? 0);

function drawNumbers() {
  const faulty = faultyLine();
  const lines = text.value.split("\n").map((_, at) => (at + 1 === faulty ? `<mark>${faulty}</mark>` : at + 1));
  numbers.innerHTML = lines.join("\n");
  numbers.scrollTop = text.scrollTop;
}

function goToFault() {
  const lines = text.value.split("\n").slice(0, faultyLine());
  const end = lines.join("\n").length;
  text.focus();
  text.setSelectionRange(end - lines.at(-1).length, end);
  text.scrollTop = (lines.length - 6) * LINE_HEIGHT;
}

function keep() {
  revert.hidden = false;
  localStorage.setItem(key, JSON.stringify({ text: text.value, revision: revision.value }));
}

text.addEventListener("scroll", () => (numbers.scrollTop = text.scrollTop));
text.addEventListener("input", () => {
  document.querySelector("#outcome[data-saved]")?.replaceChildren();
  drawNumbers();
  keep();
});
text.addEventListener("keydown", (event) => {
  if (!(event.ctrlKey || event.metaKey) || !["s", "Enter"].includes(event.key)) return;
  event.preventDefault();
  form.requestSubmit();
});
form.addEventListener("click", ({ target }) => target.closest("[data-go]") && goToFault());
revert.addEventListener("click", () => {
  localStorage.removeItem(key);
  location.reload();
});

form.addEventListener("htmx:beforeRequest", () => (sent = text.value));
form.addEventListener("htmx:afterSwap", () => {
  const outcome = document.getElementById("outcome").dataset;
  const typedOn = text.value !== sent;
  // Text typed since has not seen what was merged in, so it stays a change to the older revision.
  if ("saved" in outcome && !(typedOn && outcome.merged)) revision.value = outcome.revision;
  if ("saved" in outcome && !typedOn) {
    if (outcome.merged) text.value = outcome.merged;
    localStorage.removeItem(key);
    revert.hidden = true;
  }
  drawNumbers();
});

const unsaved = JSON.parse(localStorage.getItem(key));
if (unsaved && unsaved.text !== text.value) {
  [text.value, revision.value] = [unsaved.text, unsaved.revision];
  revert.hidden = false;
  toast("Here is the text that you had not saved yet.");
}
drawNumbers();
