// What every page shares: the dialog, menus, toasts, copy buttons and the colour theme.
import { NOT_ANSWERING, expire, toast } from "./toast.js";

const dialog = document.getElementById("dialog");
const root = document.documentElement;

if (localStorage.theme) root.dataset.theme = localStorage.theme;
document.querySelectorAll("#toasts .toast").forEach(expire);

function switchTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll("details.menu[open]")) if (menu !== except) menu.open = false;
}

/** Opens the dialog on whatever was just put into it. */
export function openDialog() {
  const heading = dialog.querySelector("h1, h2");
  if (heading) dialog.setAttribute("aria-label", heading.textContent.trim());
  if (!dialog.open) dialog.showModal();
}

async function copy(source) {
  try {
    await navigator.clipboard.writeText(source.value ?? source.textContent);
    toast("Copied.");
  } catch {
    getSelection().selectAllChildren(source);
    toast("The browser would not copy it. It is selected, so copy it with the keyboard.");
  }
}

document.addEventListener("click", ({ target }) => {
  const chosen = target.closest(".menu-list a, .menu-list button");
  closeMenus(chosen ? null : target.closest("details.menu"));
  if (target.closest("[data-close]")) dialog.close();
  if (target.closest("[data-switch-theme]")) switchTheme();
  target.closest(".toast")?.remove();

  const copier = target.closest("[data-copy]");
  if (copier) copy(document.querySelector(copier.dataset.copy));

  const opener = target.closest("[data-dialog]");
  if (opener) {
    dialog.replaceChildren(document.querySelector(opener.dataset.dialog).content.cloneNode(true));
    htmx.process(dialog);
    openDialog();
  }
});

document.addEventListener("keydown", (event) => {
  const list = event.target.closest(".menu-list") ?? event.target.closest("details.menu[open]");
  if (!list) return;
  if (event.key === "Escape") {
    list.closest("details")?.querySelector("summary").focus();
    closeMenus();
  } else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
    const items = [...list.querySelectorAll("a, button:not(:disabled)")].filter((item) => item.offsetParent);
    const next = items.indexOf(event.target) + (event.key === "ArrowDown" ? 1 : -1);
    items.at(next % items.length)?.focus();
    event.preventDefault();
  }
});

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

const isPlain = (xhr) => xhr.getResponseHeader("Content-Type")?.startsWith("text/plain");

// A form that comes back with its mistakes marked is shown like any other answer.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if ([400, 409, 422].includes(detail.xhr.status) && !isPlain(detail.xhr)) {
    Object.assign(detail, { shouldSwap: true, isError: false });
  }
});
document.addEventListener("htmx:afterSwap", ({ detail }) => {
  if (detail.target !== dialog) return;
  if (dialog.childElementCount) openDialog();
  else dialog.close();
});
for (const failure of ["htmx:responseError", "htmx:sendError"]) {
  document.addEventListener(failure, ({ detail }) => {
    if (detail.elt.closest("[data-quiet]")) return;
    toast(isPlain(detail.xhr) ? detail.xhr.responseText : NOT_ANSWERING, { error: true });
  });
}
document.addEventListener("toast", ({ detail }) => toast(detail.value));
document.addEventListener("dialog:close", () => dialog.close());
dialog.addEventListener("close", () => dialog.querySelector("[data-reload-on-close]") && location.assign(location.pathname));

// Toasts are lifted above an open dialog.
const shelf = document.getElementById("toasts");
shelf.popover = "manual";
shelf.showPopover();
new MutationObserver(() => {
  shelf.hidePopover();
  shelf.showPopover();
}).observe(shelf, { childList: true });
