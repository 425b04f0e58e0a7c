// The one menu that opens at a point: the kinds of arrow, and what can be inserted in a text.
const menu = document.getElementById("floating");
let settle = () => {};
let opener = null;

function close(choice = null) {
  if (menu.hidden) return;
  if (menu.contains(document.activeElement)) opener?.focus({ preventScroll: true });
  menu.hidden = true;
  settle(choice);
}

/** Resolves with the button that was chosen, or with null. */
export function chooseAt(x, y, html) {
  close();
  opener = document.activeElement;
  menu.innerHTML = html;
  menu.hidden = false;
  menu.style.left = `${Math.max(8, Math.min(x, innerWidth - menu.offsetWidth - 8))}px`;
  menu.style.top = `${Math.max(8, Math.min(y, innerHeight - menu.offsetHeight - 8))}px`;
  menu.querySelector("button:enabled")?.focus();
  return new Promise((resolve) => (settle = resolve));
}

menu.addEventListener("click", ({ target }) => target.closest("button") && close(target.closest("button")));
menu.addEventListener("keydown", (event) => {
  if (event.key !== "Escape") return;
  event.stopPropagation();
  close();
});
document.addEventListener("pointerdown", ({ target }) => menu.contains(target) || close(), true);
