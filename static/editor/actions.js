// What buttons with data-action, and their keys, do.
import { toast } from "../app/toast.js";
import { cards, idOf, selected, viewport } from "./canvas.js";
import { closeDraft } from "./draft.js";
import { renameInPlace, selectByTapping } from "./gestures.js";
import { outbox, perform, select, state, url } from "./session.js";

const ZOOM_STEP = 1.25;
const oneNode = () => state.selection.nodes.length === 1;

/** Stands on the clipboard for nodes that wait in the browser's storage. */
export const COPIED = "Nodes copied from a Callsheet drawing";

export const actions = {
  fit: () => viewport.fit(),
  zoomIn: () => viewport.zoomBy(ZOOM_STEP),
  zoomOut: () => viewport.zoomBy(1 / ZOOM_STEP),
  find: () => htmx.ajax("GET", `${url}outline`, "#dialog"),
  connect: () => oneNode() && htmx.ajax("GET", `${url}outline?connect=1`, "#dialog"),
  discard: closeDraft,
  selectAll: () => select({ nodes: cards().map(idOf) }),
  selectSeveral() {
    selectByTapping();
    toast("Tap each node that you want. Tap the background when you are done.");
  },
  async rename() {
    await outbox.flush();
    if (oneNode()) renameInPlace(selected()[0]);
  },
  async copy() {
    if (!state.selection.nodes.length) return toast("Select some nodes to copy first.");
    const { copied } = await perform({ op: "copy" });
    if (!copied) return;
    localStorage.copiedNodes = copied;
    toast("Copied. You can paste in any workflow.");
    navigator.clipboard?.writeText(copied).catch(() => {});
  },
  paste(text = COPIED) {
    if (text === COPIED && !localStorage.copiedNodes) return toast("Copy some nodes first.");
    perform({ op: "paste", text: text === COPIED ? localStorage.copiedNodes : text });
  },
};
