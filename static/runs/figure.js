// Lets each drawing in a .figure be panned and zoomed, including those that htmx brings in later.
import { createViewport } from "../drawing/viewport.js";

function enliven() {
  for (const figure of document.querySelectorAll(".figure:not(.drawing-frame)")) createViewport(figure);
}

enliven();
document.addEventListener("htmx:afterSwap", enliven);
