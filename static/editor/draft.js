// "Describe it": shows a model's draft over the drawing until it is accepted or discarded.
import { createViewport } from "../drawing/viewport.js";
import { perform, url } from "./session.js";

const holder = document.getElementById("draft");
const form = document.getElementById("describe");
const key = `wish ${url}`;
const cover = (covered) => document.querySelectorAll("#editor > .stage, #panel").forEach((part) => (part.inert = covered));

export function closeDraft() {
  holder.replaceChildren();
  cover(false);
  form.wish.focus();
}

holder.addEventListener("htmx:afterSwap", () => {
  const canvas = holder.querySelector(".canvas");
  if (!canvas) return;
  createViewport(canvas, { padding: 48 });
  cover(true);
  holder.querySelector(".panel-scroll").focus();
});
holder.addEventListener("keydown", ({ key }) => key === "Escape" && closeDraft());
holder.addEventListener("submit", async (event) => {
  event.preventDefault();
  const answer = await perform({ op: "accept", ...Object.fromEntries(new FormData(event.target)) });
  if (answer.refused) return;
  form.reset();
  sessionStorage.removeItem(key);
  closeDraft();
});

if (form) {
  // The home page passes its sentence along. It is also kept across the detour of adding a model.
  const passed = new URLSearchParams(location.hash.slice(1)).get("wish");
  form.wish.value = passed ?? sessionStorage.getItem(key) ?? "";
  form.addEventListener("input", () => sessionStorage.setItem(key, form.wish.value));
  if (passed) {
    sessionStorage.setItem(key, passed);
    history.replaceState(null, "", location.pathname);
    addEventListener("load", () => form.requestSubmit());
  }
}
