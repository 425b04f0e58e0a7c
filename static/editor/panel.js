// Saves the panel's fields as they are typed, and redraws the panel without ever touching unsaved typing.
import { toast } from "../app/toast.js";
import { previewName } from "./canvas.js";
import { offerInsert, textOf } from "./chips.js";
import { morphChildren } from "./morph.js";
import { on, outbox, perform, state } from "./session.js";

const CONTROLS = "input, select, textarea, .textbox";
const TYPED = "input:not([type=checkbox]), textarea, .textbox";
const LARGEST_FILE = 1_000_000;
const panel = document.getElementById("panel");
/** What the panel on screen is about. It lags behind `state` while another is on its way. */
let subject = { selection: state.selection, revision: state.revision, turn: state.turn };

const fields = () => [...panel.querySelectorAll("[data-field]")];
const keyOf = (field) => `${subject.turn} ${field.dataset.field} ${"raw" in field.dataset}`;

/** Notes how the server drew each new field, and at which revision. */
function adopt(root) {
  for (const field of root.querySelectorAll("[data-field]")) Object.assign(field, { drawn: field.outerHTML, seen: state.revision });
}

function valuesOf(field) {
  return [...field.querySelectorAll(CONTROLS)]
    .filter((control) => control.type !== "checkbox" || control.checked)
    .map((control) => control.value ?? textOf(control));
}

function save(field, { overwrite = false } = {}) {
  field.unsent = false;
  const { selection, revision } = subject;
  const { field: path, stamp } = field.dataset;
  const base = overwrite ? {} : { was: stamp, seen: field.seen };
  outbox.send({ op: "set", selection, revision, path, values: valuesOf(field), raw: "raw" in field.dataset, ...base }, keyOf(field));
}

function markRefused(field, answer) {
  field.querySelector(".refusal")?.remove();
  field.refusal = answer?.refused ? { answer } : null;
  for (const control of field.querySelectorAll(TYPED)) control.ariaInvalid = field.refusal ? "true" : null;
  if (!field.refusal) return;
  const note = Object.assign(document.createElement("p"), { className: "error refusal", role: "alert" });
  note.textContent = answer.refused;
  const offer = (textContent, onclick) => note.append(Object.assign(document.createElement("button"), { className: "button small", textContent, onclick }));
  if (answer.clash) {
    note.append(document.createElement("br"));
    offer("Keep mine", () => save(field, { overwrite: true }));
    offer("Use theirs", () => {
      markRefused(field, null);
      field.dataset.stamp = "";
      outbox.release(keyOf(field));
      perform({ op: "look" });
    });
  }
  field.append(note);
}

/** Hands back typing that was refused and whose field is no longer on screen. */
function handBack({ refused, clash }, { command, key }) {
  outbox.release(key);
  const typed = command.values.join(" ");
  const [action, onAction] = clash
    ? ["Keep mine", () => outbox.send({ ...command, was: "", id: "" }, key)]
    : ["Copy my text", () => navigator.clipboard.writeText(typed)];
  toast(`Not saved: ${refused} You typed: “${typed}”`, { error: true, action, onAction });
}

function updateField(old, fresh, justSaved) {
  if (old === justSaved) old.dataset.stamp = fresh.dataset.stamp;
  const agrees = old.dataset.stamp === fresh.dataset.stamp;
  if (agrees) old.seen = fresh.seen;
  const active = old.contains(document.activeElement) ? document.activeElement : null;
  // A choice from a menu can change which controls the field has, so it is drawn again.
  const inUse = (!old.chosen && active?.matches(`${TYPED}, [data-insert]`)) || old.querySelector("[data-inserting]");
  if (old.refusal || old.unsent || outbox.isWaiting(keyOf(old)) || old.drawn === fresh.drawn || (inUse && agrees)) return;
  const place = [...old.querySelectorAll(CONTROLS)].indexOf(active);
  old.replaceWith(fresh);
  fresh.querySelectorAll(CONTROLS)[place]?.focus();
}

function redraw(html, justSaved) {
  const fresh = Object.assign(document.createElement("div"), { innerHTML: html });
  adopt(fresh);
  if (subject.turn === state.turn) {
    morphChildren(panel, fresh, (old, field) => updateField(old, field, justSaved));
  } else {
    for (const { refusal } of fields()) if (refusal) handBack(refusal.answer, refusal.entry);
    panel.replaceChildren(...fresh.childNodes);
  }
  subject = { selection: state.selection, revision: state.revision, turn: state.turn };
  panel.inert = false;
  htmx.process(panel);
}

/** Opens the folds around a setting, and puts the caret in it. With no path, that is the first setting. */
export function focusSetting(path = "") {
  const named = (at) => panel.querySelector(`[data-field="${CSS.escape(at)}"], [data-path="${CSS.escape(at)}"]`);
  const setting = path ? (named(path) ?? named(path.split(".")[0])) : panel;
  const control = setting?.querySelector(`:is(${CONTROLS}):not(.entry-name, [hidden])`) ?? setting?.querySelector("button");
  const first = setting?.matches(".entry:not(:has(.stack)), [data-name-first]") ? setting.querySelector(".entry-name") : null;
  for (let fold = control?.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  (first ?? control)?.focus();
  // A new entry has a made-up name, for typing to replace, and more settings below it.
  const isEntry = setting?.matches(".entry");
  if (isEntry) setting.scrollIntoView({ block: "nearest" });
  if (isEntry || first || path === "name") document.activeElement.select?.();
}

function attach(field) {
  const picker = Object.assign(document.createElement("input"), { type: "file" });
  const { selection, revision } = subject;
  picker.onchange = async () => {
    const [file] = picker.files;
    if (file.size > LARGEST_FILE) return toast(`“${file.name}” is larger than the limit of 1 MB.`, { error: true });
    try {
      const text = new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer()).replaceAll("\r\n", "\n");
      outbox.send({ op: "attach", selection, revision, path: field.dataset.field, name: file.name, text });
    } catch {
      toast(`“${file.name}” is not plain text. Save it as UTF-8 text and try again.`, { error: true });
    }
  };
  picker.click();
}

on("select", () => (panel.inert = true));
on("answer", ({ answer, entry, current }) => {
  const field = entry.key && fields().find((field) => keyOf(field) === entry.key);
  if (field) {
    markRefused(field, answer);
    if (field.refusal) field.refusal.entry = entry;
  } else if (entry.key && answer.refused) {
    handBack(answer, entry);
  }
  if (current) redraw(answer.panel, answer.refused ? null : field);
  if (current && answer.focus) focusSetting(answer.focus);
  // The drawing that just came may be a few letters behind.
  const title = current && panel.querySelector('[data-field="name"]:has(input.title)');
  if (title && outbox.isWaiting(keyOf(title))) previewName(title.querySelector("input").value);
});

panel.addEventListener("input", ({ target }) => {
  const field = target.closest("[data-field]");
  if (!field) return;
  if (target.matches(".title")) previewName(target.value);
  Object.assign(field, { drawn: null, chosen: !target.matches(TYPED) });
  // Others refer to an entry by its name, so half a name is not worth sending.
  if ("onLeaving" in field.dataset) field.unsent = true;
  else save(field);
});
const saveUnsent = () => fields().filter((field) => field.unsent).forEach((field) => save(field));
panel.addEventListener("change", saveUnsent);
panel.addEventListener("focusout", saveUnsent);
addEventListener("beforeunload", saveUnsent);

panel.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (key !== "Enter" || event.isComposing || event.ctrlKey || event.metaKey) return;
  if (!target.matches("input:not([type=checkbox]), [aria-multiline=false]")) return;
  event.preventDefault();
  const controls = [...panel.querySelectorAll(CONTROLS)].filter((control) => control.checkVisibility());
  const next = controls[controls.indexOf(target) + 1];
  next?.focus();
  if (next?.matches("input")) next.select();
});
// The caret stays in its box while Insert is pressed.
panel.addEventListener("mousedown", (event) => event.target.closest("[data-insert]") && event.preventDefault());
panel.addEventListener("click", ({ target }) => {
  const fold = target.closest("summary")?.parentElement;
  // A fold near the bottom would open out of sight.
  if (fold && !fold.open) requestAnimationFrame(() => fold.scrollIntoView({ block: "nearest" }));
  if (target.closest("[data-insert]")) offerInsert(target);
  if (target.closest("[data-attach]")) attach(target.closest("[data-field]"));
});

adopt(panel);
