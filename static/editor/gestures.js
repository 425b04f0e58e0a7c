// What the pointer does on the drawing: select, move, connect, point an arrow elsewhere, rename.
import { positionOf } from "../drawing/viewport.js";
import { canvas, cardOf, cards, hold, idOf, overlay, selected, viewport } from "./canvas.js";
import { chooseAt } from "./floating.js";
import { editable, outbox, perform, select, state } from "./session.js";

const CARDS = "[data-node], [data-start]";
const DRAG_PIXELS = 5;
let tappingSeveral = false;
let justDragged = false;

export const selectByTapping = () => (tappingSeveral = true);
const pointOf = (event) => viewport.toDrawing(event.clientX, event.clientY);

function centreOf(card) {
  const { left, top, width, height } = card.querySelector(".box").getBoundingClientRect();
  return viewport.toDrawing(left + width / 2, top + height / 2);
}

/** Selects a card or an arrow. With `adding`, a card joins or leaves the selection. */
export function pick(element, adding = false) {
  const { node, edge } = element?.dataset ?? {};
  if (!node) tappingSeveral = false;
  if (!node) return select({ edge });
  const others = adding || tappingSeveral ? state.selection.nodes : [];
  return select({ nodes: others.includes(node) ? others.filter((id) => id !== node) : [...others, node] });
}

/** Asks which kind of arrow to draw, and draws it. With no target, it leads to a new node. */
export async function connect(source, target, x, y) {
  const answer = await perform({ op: "choose", selection: { nodes: target ? [source, target] : [source] } });
  if (answer.refused) return;
  let [arrow, kind] = [answer.only, undefined];
  if (!arrow) {
    const choice = await chooseAt(x, y, answer.menu);
    if (!choice) return;
    [arrow, kind] = [choice.value, choice.parentElement.querySelector("select")?.value];
  }
  await outbox.send({ op: target ? "connect" : "add_connected", revision: answer.revision, selection: { nodes: answer.ends }, arrow, kind });
}

export function moveBy(moved, dx, dy, origins = moved.map(positionOf)) {
  const positions = origins.map(({ x, y }) => [x + dx, y + dy]);
  moved.forEach((card, at) => card.setAttribute("transform", `translate(${positions[at].join(" ")})`));
  return { op: "move", selection: { nodes: moved.map(idOf) }, positions };
}

export function renameInPlace(card) {
  const { left, top, width } = card.querySelector(".box").getBoundingClientRect();
  const input = Object.assign(document.createElement("input"), { className: "rename", ariaLabel: "New name", dir: "auto" });
  const [name, selection, revision] = [document.querySelector("#panel .title"), state.selection, state.selectedAt];
  const old = (input.value = name.value || name.placeholder);
  Object.assign(input.style, { left: `${left + 6}px`, top: `${top + 8 * viewport.scale}px`, width: `${Math.max(width - 12, 160)}px` });
  const finish = (keep) => {
    input.onblur = null;
    if (keep && input.value !== old) outbox.send({ op: "set", path: "name", values: [input.value], selection, revision }, "rename");
    input.remove();
    selected()[0]?.focus({ preventScroll: true });
  };
  input.onblur = () => finish(true);
  input.onkeydown = (event) => {
    event.stopPropagation();
    if (!event.isComposing && ["Enter", "Escape"].includes(event.key)) finish(event.key === "Enter");
  };
  canvas.after(input);
  input.focus();
  input.select();
}

/** A line from a card to the pointer. `drop` gets the card under it, or null over empty canvas. */
function lineGesture(source, drop) {
  const from = centreOf(source);
  const line = overlay("path", { class: "rubber" });
  let target = null;
  return {
    move(event) {
      const { x, y } = pointOf(event);
      line.setAttribute("d", `M${from.x} ${from.y}L${x} ${y}`);
      canvas.querySelector(".nodes").before(line);
      target?.classList.remove("target");
      target = document.elementFromPoint(event.clientX, event.clientY)?.closest(CARDS) ?? null;
      target?.classList.add("target");
    },
    async end(event) {
      target?.classList.remove("target");
      if (event && canvas.contains(document.elementFromPoint(event.clientX, event.clientY))) await drop(target && idOf(target), event);
      line.remove();
    },
  };
}

function moveGesture(card, start) {
  const moved = card.matches(".selected") ? selected() : [card];
  const [origins, ids] = [moved.map(positionOf), moved.map(idOf)];
  const arrows = [...canvas.querySelectorAll(".edge")].filter(({ dataset }) => ids.includes(dataset.from) || ids.includes(dataset.to));
  let command;
  return {
    move(event) {
      const { x, y } = pointOf(event);
      command = moveBy(moved, x - start.x, y - start.y, origins);
      for (const arrow of arrows) {
        const ends = [arrow.dataset.from, arrow.dataset.to].map(cardOf);
        if (!ends.every(Boolean)) continue;
        arrow.classList.add("stretched");
        arrow.querySelector(".line").setAttribute("d", `M${ends.map(centreOf).map(({ x, y }) => `${x} ${y}`).join("L")}`);
      }
    },
    // Asking for the whole drawing puts it right even if the card ends where it began.
    end: () => perform({ ...command, shown: 0 }),
  };
}

function marqueeGesture(start) {
  const box = overlay("path", { class: "marquee" });
  return {
    move(event) {
      const { x, y } = pointOf(event);
      box.setAttribute("d", `M${start.x} ${start.y}H${x}V${y}H${start.x}z`);
    },
    end() {
      const area = box.getBoundingClientRect();
      box.remove();
      const touches = ({ left, right, top, bottom }) => left < area.right && right > area.left && top < area.bottom && bottom > area.top;
      const caught = cards().filter((card) => touches(card.getBoundingClientRect())).map(idOf);
      select({ nodes: [...new Set([...state.selection.nodes, ...caught])] });
    },
  };
}

function gestureFor(down) {
  const card = down.target.closest(CARDS);
  if (!card && down.shiftKey) return marqueeGesture(pointOf(down));
  if (!editable) return null;
  if (down.target.closest(".tip")) {
    const source = cardOf(selected()[0].dataset.from);
    return lineGesture(source, (target) => target && perform({ op: "set", path: "to", values: [target] }));
  }
  if (down.target.closest(".handle") || card?.matches("[data-start]")) {
    const source = idOf(card);
    return lineGesture(card, (target, { clientX, clientY }) => connect(source, target, clientX + 8, clientY + 8));
  }
  return card && moveGesture(card, pointOf(down));
}

canvas.addEventListener("pointerdown", (down) => {
  justDragged = false;
  if (down.button || !down.isPrimary || !(down.shiftKey || down.target.closest(`${CARDS}, .tip`))) return;
  if (down.target.closest(".tip")) down.preventDefault();
  const listening = new AbortController();
  const listen = (type, listener) => addEventListener(type, (event) => event.isPrimary && listener(event), listening);
  let gesture;
  hold(true);
  listen("pointermove", (event) => {
    if (gesture === undefined && Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > DRAG_PIXELS) {
      gesture = gestureFor(down);
    }
    gesture?.move(event);
  });
  const finish = (event) => {
    listening.abort();
    justDragged = Boolean(gesture);
    gesture?.end(event);
    // The click that follows needs its card to be there still.
    setTimeout(() => hold(false));
  };
  listen("pointerup", finish);
  listen("pointercancel", () => finish(null));
}, true);

// Otherwise a quick drag counts as a flick, and the browser swallows the tap that follows it.
canvas.addEventListener("touchmove", (event) => event.preventDefault(), { passive: false });

canvas.addEventListener("click", (event) => {
  if (justDragged || event.target.closest(".tip")) return;
  const element = event.target.closest(`${CARDS}, [data-edge]`);
  if (event.target.closest(".handle")) connect(idOf(element), null, event.clientX + 8, event.clientY + 8);
  else pick(element, event.shiftKey || event.ctrlKey || event.metaKey);
});

canvas.addEventListener("dblclick", async ({ target, shiftKey }) => {
  if (!editable || shiftKey || target.closest(".handle") || !target.closest("[data-node]")) return;
  await outbox.flush();
  const inner = document.querySelector("#panel [data-open-inner]");
  if (inner?.closest("[data-field]").querySelector("select").value) inner.click();
  else if (state.selection.nodes.length === 1) renameInPlace(selected()[0]);
});
