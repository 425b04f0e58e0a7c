// What this tab is showing, and the one way to change it. Other modules listen to `events`.
import { toast } from "../app/toast.js";
import { createOutbox } from "./outbox.js";

const STATUS = { saved: "Saved", saving: "Saving…", refused: "Not all saved", away: "Offline: kept here" };
const editor = document.getElementById("editor");

export const url = editor.dataset.url;
export const editable = "editable" in editor.dataset;
export const events = new EventTarget();
export const state = JSON.parse(document.getElementById("state").textContent);
// `turn` counts changes of selection. Ids in the selection are those of the revision `selectedAt`.
Object.assign(state, { turn: 0, selectedAt: state.revision });

const tell = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));
export const on = (name, listener) => events.addEventListener(name, ({ detail }) => listener(detail));

export const outbox = createOutbox(`${url}change`, {
  context: () => ({
    shown: state.revision,
    flagged: state.flagged,
    showing: state.selection,
    showing_at: state.selectedAt,
    turn: state.turn,
  }),
  onAnswer(answer, entry) {
    if (answer.refused && !entry.key) toast(answer.refused, { error: true });
    const current = Boolean(answer.revision) && answer.sentWith.turn === state.turn;
    if (answer.revision) {
      const { revision, flagged, name, canUndo, canRedo, empty } = answer;
      Object.assign(state, { revision, flagged, name, canUndo, canRedo, empty });
      if (current) Object.assign(state, { selection: answer.selection, selectedAt: revision });
      if (current && answer.selected) state.turn += 1;
    }
    tell("answer", { answer, entry, current });
  },
  onStatus(status) {
    if (!editable) return;
    const label = document.getElementById("saved");
    if (label.textContent !== STATUS[status]) label.textContent = STATUS[status];
    label.classList.toggle("away", status === "away" || status === "refused");
  },
});

/** Sends a command about the selection, unless it names another. Resolves with the server's answer. */
export function perform(command) {
  const revision = command.selection ? state.revision : state.selectedAt;
  return outbox.send({ revision, selection: state.selection, ...command });
}

/** @param {{nodes?: string[], edge?: string}} wanted */
export function select({ nodes = [], edge = "" }) {
  if (JSON.stringify({ nodes, edge }) === JSON.stringify(state.selection)) return outbox.flush();
  Object.assign(state, { selection: { nodes, edge }, selectedAt: state.revision, turn: state.turn + 1 });
  tell("select");
  return perform({ op: "look" });
}
