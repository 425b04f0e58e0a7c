import { createViewport } from "../drawing/viewport.js";

createViewport(document.querySelector(".canvas"));
document.querySelector(".revisions [aria-current]")?.scrollIntoView({ block: "nearest" });
