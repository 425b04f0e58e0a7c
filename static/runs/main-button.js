// Enter in a one-line field, or Ctrl+Enter anywhere, presses the form's main button and not its first.
document.addEventListener("keydown", (event) => {
  const form = event.target.closest("[data-main-button]");
  if (!form || event.key !== "Enter" || event.isComposing) return;
  if (!event.ctrlKey && !event.metaKey && !event.target.matches("input")) return;
  event.preventDefault();
  form.querySelector("footer .primary:not([data-deliberate])")?.click();
});
