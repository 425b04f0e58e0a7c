const LIFETIME_MS = 6000;
export const NOT_ANSWERING = "Callsheet is not answering. Check that it is still running, then try again.";

/**
 * Shows a short message. One with an action stays until it is used or dismissed.
 * @param {string} text
 * @param {{error?: boolean, action?: string, onAction?: () => void}} [options]
 */
export function toast(text, { error = false, action, onAction } = {}) {
  const shelf = document.getElementById("toasts");
  for (const shown of shelf.children) if (shown.firstChild.textContent === text) shown.remove();
  const element = Object.assign(document.createElement("div"), { className: "toast", textContent: text });
  element.classList.toggle("error", error);
  if (action) element.append(Object.assign(document.createElement("button"), { textContent: action, onclick: onAction }));
  else expire(element);
  shelf.append(element);
}

/** @param {Element} element */
export function expire(element) {
  setTimeout(() => element.remove(), LIFETIME_MS + element.textContent.length * 30);
}
