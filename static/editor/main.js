// Starts the editor, and wires its buttons, its header and the outline.
import { actions } from "./actions.js";
import { canvas, selected, viewport } from "./canvas.js";
import { connect } from "./gestures.js";
import "./keys.js";
import { focusSetting } from "./panel.js";
import { editable, on, outbox, perform, select, state } from "./session.js";

const dialog = document.getElementById("dialog");
const problems = document.getElementById("problems");
let problemsShown = "";

function showHeader() {
  document.getElementById("workflow-name").textContent = state.name;
  document.title = `${state.name} · Callsheet`;
  document.getElementById("blank").hidden = !state.empty;
  canvas.inert = state.empty;
  if (!editable) return;
  document.getElementById("undo").disabled = !state.canUndo;
  document.getElementById("redo").disabled = !state.canRedo;
}

async function show(selection, path) {
  await select(selection);
  const [element] = selected();
  if (element) viewport.reveal(element);
  if (path) focusSetting(path);
  else element?.focus({ preventScroll: true });
}

function obey(element, more = {}) {
  const command = { ...JSON.parse(element.dataset.do), ...more };
  if (command.op === "show") show(command.selection, command.path);
  else perform(command);
}

function chooseFromOutline({ selectNode, selectEdge }) {
  const connecting = dialog.open && dialog.querySelector("[data-connecting]");
  dialog.close();
  if (!connecting) return show(selectEdge ? { edge: selectEdge } : { nodes: [selectNode] });
  const { left, bottom } = selected()[0].getBoundingClientRect();
  connect(state.selection.nodes[0], selectNode, left, bottom + 8);
}

document.addEventListener("click", (event) => {
  const element = event.target.closest("button, a[href]");
  if (!element) return;
  const { dataset } = element;
  if (dataset.do) obey(element, element.name ? { [element.name]: element.value } : {});
  else if (dataset.action) actions[dataset.action]();
  else if ("selectNode" in dataset || "selectEdge" in dataset) chooseFromOutline(dataset);
  else if (element.href && outbox.isBusy && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    outbox.flush().then(() => element.click());
  }
});

// Running, exporting and describing wait for what was typed just before.
document.addEventListener("htmx:confirm", (event) => {
  if (!outbox.isBusy) return;
  event.preventDefault();
  outbox.flush().then(() => event.detail.issueRequest(true));
});

dialog.addEventListener("submit", (event) => {
  if (!event.target.dataset.do) return;
  event.preventDefault();
  obey(event.target, { values: [new FormData(event.target).getAll("values").join("\n")] });
  dialog.close();
});
dialog.addEventListener("input", ({ target }) => {
  if (!target.matches("[data-filter]")) return;
  const rows = [...dialog.querySelectorAll(".outline > li")];
  for (const row of rows) row.hidden = !row.firstElementChild.textContent.toLowerCase().includes(target.value.trim().toLowerCase());
  dialog.querySelector("[data-no-match]").hidden = rows.some((row) => !row.hidden);
});
dialog.addEventListener("keydown", (event) => {
  if (!event.target.matches("[data-filter]") || !["Enter", "ArrowDown"].includes(event.key)) return;
  event.preventDefault();
  const matches = [...dialog.querySelectorAll(".outline > li:not([hidden]) > button")];
  const named = matches.find((button) => button.firstChild.textContent.toLowerCase().includes(event.target.value.trim().toLowerCase()));
  (named ?? matches[0])?.[event.key === "Enter" ? "click" : "focus"]();
});

on("answer", ({ answer }) => {
  if (!answer.revision) return;
  showHeader();
  if (answer.problems !== problemsShown) htmx.swap(problems, (problemsShown = answer.problems), { swapStyle: "innerHTML", settleDelay: 0 });
});

// Coming back to this tab shows what was changed in another.
const catchUp = () => document.hidden || perform({ op: "look" });
addEventListener("focus", catchUp);
document.addEventListener("visibilitychange", catchUp);
addEventListener("pageshow", ({ persisted }) => persisted && catchUp());

showHeader();
if (editable) outbox.recover();
document.getElementById("editor").dataset.ready = "";
