// The keyboard. templates/workflows/shortcuts.html lists these for people.
import { positionOf } from "../drawing/viewport.js";
import { COPIED, actions } from "./actions.js";
import { canvas, cards, selected, viewport } from "./canvas.js";
import { moveBy, pick } from "./gestures.js";
import { focusSetting } from "./panel.js";
import { editable, outbox, perform, select, state } from "./session.js";

const NUDGE = 22;
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const press = (selector) => () => document.querySelector(selector)?.click();
const remove = () => selected().length && perform({ op: "delete" });

const ANYONE = {
  "/": actions.find,
  "?": press("#show-shortcuts"),
  "+": actions.zoomIn,
  "=": actions.zoomIn,
  "-": actions.zoomOut,
  f: actions.fit,
  escape: () => select({}),
  "ctrl a": actions.selectAll,
};
const EDITORS = {
  a: () => perform({ op: "add", kind: "agent" }),
  c: actions.connect,
  d: () => document.querySelector("#describe input").focus(),
  t: () => perform({ op: "tidy" }),
  f2: actions.rename,
  delete: remove,
  backspace: remove,
  "ctrl d": () => perform({ op: "duplicate" }),
  "ctrl z": press("#undo"),
  "ctrl shift z": press("#redo"),
  "ctrl y": press("#redo"),
};
const SHORTCUTS = { ...ANYONE, ...(editable ? EDITORS : {}) };

const isTyping = (target) => target.closest("input, select, textarea, .textbox");
const isCovered = () => document.querySelector("dialog[open], .workbench.draft, #floating:not([hidden])");

function step([dx, dy]) {
  const from = selected().find((element) => element.dataset.node);
  const distance = (card) => {
    const [here, there] = [positionOf(from), positionOf(card)];
    const [x, y] = [there.x - here.x, there.y - here.y];
    const ahead = x * dx + y * dy;
    return ahead > 0 ? ahead + 2 * Math.abs(x * dy + y * dx) : Infinity;
  };
  const next = from ? cards().filter((card) => distance(card) < Infinity).sort((a, b) => distance(a) - distance(b))[0] : cards()[0];
  if (!next) return;
  pick(next);
  next.focus({ preventScroll: true });
  viewport.reveal(next);
}

function actionFor(event) {
  const { target, key, shiftKey } = event;
  const ctrl = event.ctrlKey || event.metaKey;
  if (ctrl && key === "Enter") return press("#run");
  if (isTyping(target)) return key === "Escape" && (() => (selected()[0] ?? canvas).focus({ preventScroll: true }));
  if (target.closest(".menu")?.open || event.altKey) return null;
  const onDrawing = canvas.contains(target) || target === document.body;
  if (onDrawing && (key === "Enter" || key === " ")) {
    const element = target.closest("[data-node], [data-edge], [data-start]") ?? selected()[0];
    return () => pick(element, shiftKey).then(() => key === "Enter" && !shiftKey && focusSetting());
  }
  if (onDrawing && key in DIRECTIONS) {
    const nudging = shiftKey && editable && state.selection.nodes.length;
    return nudging ? () => perform(moveBy(selected(), ...DIRECTIONS[key].map((way) => way * NUDGE))) : () => step(DIRECTIONS[key]);
  }
  // A letter that was meant for a field should not change the drawing.
  if (!ctrl && key !== "Escape" && (target.closest("#panel") || outbox.isAdding)) return null;
  return SHORTCUTS[`${ctrl ? `ctrl ${shiftKey ? "shift " : ""}` : ""}${key.toLowerCase()}`];
}

// Capturing, so that a menu which Escape is about to close still counts as open.
document.addEventListener("keydown", (event) => {
  const action = !isCovered() && !event.isComposing && !event.target.matches(".rename") && actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
}, true);

const isForDrawing = () => !isTyping(document.activeElement) && !isCovered();

for (const type of ["copy", "cut"]) {
  document.addEventListener(type, (event) => {
    if (!isForDrawing() || !getSelection().isCollapsed || !state.selection.nodes.length) return;
    event.preventDefault();
    event.clipboardData.setData("text/plain", COPIED);
    actions.copy();
    if (type === "cut" && editable) remove();
  });
}
document.addEventListener("paste", (event) => {
  if (editable && isForDrawing()) actions.paste(event.clipboardData.getData("text/plain") || COPIED);
});
