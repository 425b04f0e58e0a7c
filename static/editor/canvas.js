// Shows the drawing and the selection on it.
import { createViewport } from "../drawing/viewport.js";
import { on, state } from "./session.js";

const START = "__start__";
const NAME_MARGIN = 10;
export const canvas = document.getElementById("canvas");
canvas.addEventListener("viewport:change", ({ detail }) => {
  document.getElementById("zoom").textContent = `${Math.round(detail.scale * 100)}%`;
});
export const viewport = createViewport(canvas, { padding: 72, smallest: 0.5 });

export const cards = () => [...canvas.querySelectorAll("[data-node]")];
export const cardOf = (id) => canvas.querySelector(id === START ? "[data-start]" : `[data-node="${CSS.escape(id)}"]`);
export const idOf = (card) => card.dataset.node ?? START;

export function selected() {
  const { nodes, edge } = state.selection;
  return (edge ? [canvas.querySelector(`[data-edge="${CSS.escape(edge)}"]`)] : nodes.map(cardOf)).filter(Boolean);
}

/** Adds a shape on top of the drawing. */
export function overlay(tag, attributes) {
  const shape = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  return canvas.querySelector(".viewport").appendChild(shape);
}

function showSelection() {
  canvas.querySelector(".tip")?.remove();
  for (const element of canvas.querySelectorAll(".selected")) element.classList.remove("selected");
  for (const element of selected()) element.classList.add("selected");
  const line = canvas.querySelector(".editable .edge.selected .line");
  if (!line) return;
  const { x, y } = line.getPointAtLength(line.getTotalLength());
  overlay("circle", { class: "tip", cx: x, cy: y, r: 7 });
}

/** Shows a name as it is typed, if it fits on the selected card's one line. The server draws any other. */
export function previewName(name) {
  const text = state.selection.nodes.length === 1 && selected()[0]?.querySelector(".name:not(.long)");
  if (!text || !name.trim()) return;
  const drawn = text.textContent;
  text.textContent = name;
  const room = text.parentElement.querySelector(".box").getAttribute("width") - text.getAttribute("x") - NAME_MARGIN;
  if (text.getComputedTextLength() > room) text.textContent = drawn;
}

let redrawLater = null;
let holding = false;
/** A drag holds the drawing still. Whatever arrives meanwhile is drawn when it lets go. */
export function hold(held) {
  holding = held;
  if (!held) redrawLater?.();
}

const parsed = (html) => Object.assign(document.createElement("template"), { innerHTML: html }).content.firstChild;

function redraw({ canvas: whole, card }) {
  const hadFocus = canvas.contains(document.activeElement);
  if (whole) {
    viewport.update(parsed(whole));
  } else if (card) {
    const fresh = parsed(`<svg>${card}</svg>`).firstChild;
    cardOf(fresh.dataset.node).replaceWith(fresh);
  }
  showSelection();
  if (hadFocus && !canvas.contains(document.activeElement)) (selected()[0] ?? canvas).focus({ preventScroll: true });
}

/** Zooms out a little if that shows everything, and otherwise pans to what was just added. */
function bringIntoView() {
  const [frame, all] = [canvas, canvas.querySelector(".nodes")].map((element) => element.getBoundingClientRect());
  const inside = all.left >= frame.left && all.right <= frame.right - 16 && all.top >= frame.top + 60 && all.bottom <= frame.bottom - 60;
  if (!inside && cards().length <= 12) viewport.fit(0.6);
  if (selected().length) viewport.reveal(selected().at(-1));
}

on("select", showSelection);
on("answer", ({ answer, entry }) => {
  if (!answer.revision) return;
  const before = redrawLater;
  redrawLater = () => {
    before?.();
    redrawLater = null;
    redraw(answer);
  };
  if (holding) return;
  redrawLater();
  const { op, direction } = entry.command;
  if (!answer.refused && (op === "accept" || op === "simulate" || direction || (op === "add" && cards().length === 1))) viewport.fit(0.4);
  else if ((answer.selected && selected().length) || (answer.canvas && answer.selection.edge)) bringIntoView();
});
showSelection();
