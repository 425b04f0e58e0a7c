// A dialog that was opened by its address: show it, and on closing go to the page that it belongs to.
import { openDialog } from "../app/app.js";

const dialog = document.getElementById("dialog");
const opening = document.getElementById("opening");

dialog.replaceChildren(document.importNode(opening.content, true));
htmx.process(dialog);
openDialog();
dialog.addEventListener("close", () => location.assign(opening.dataset.leaveTo));
