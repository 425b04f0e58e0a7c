// The published page. htmx fetches the answers; this keeps the newest turn in view.
import "../runs/composer.js";

const showNewest = () => document.querySelector(".turn:last-child")?.scrollIntoView();

document.addEventListener("htmx:afterSwap", showNewest);
showNewest();
