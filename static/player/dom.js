// Builds elements. Strings always become text; only HTML that the server has sanitised goes in as HTML.

/** @param {string} name a tag and its classes, as in "p.muted" @param {object} attributes "onclick" and the like are listeners */
export function el(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(key, value);
  }
  return fill(element, children);
}

/** Replaces an element's children. Nested lists are flattened, and empty values left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export function svgEl(tag, attributes = {}) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  return element;
}

export function fromServer(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export const action = (label, onclick, style = "p-link") =>
  el(`button.${style}`, { type: "button", onclick }, label);

/** A folded section whose content is built when it is first opened. */
export function folded(summary, build) {
  const details = el("details", {}, el("summary", {}, summary));
  details.addEventListener("toggle", () => details.append(build()), { once: true });
  return details;
}

/** Shows a long list a part at a time. */
export function inParts(parent, items, build, size = 50) {
  parent.append(...items.slice(0, size).map(build));
  if (items.length <= size) return parent;
  const more = el(
    parent.tagName === "OL" ? "li" : "div",
    {},
    action(`${(items.length - size).toLocaleString("en")} more`, () => {
      more.remove();
      inParts(parent, items.slice(size), build, size * 4);
    }),
  );
  parent.append(more);
  return parent;
}

/** Any value as labelled text and lists, never as JSON. */
export function valueView(value, html) {
  if (typeof html === "string") return el("div.p-markdown", { dir: "auto" }, fromServer(html));
  if (value == null || value === "" || (typeof value === "object" && !Object.keys(value).length))
    return el("div.p-muted", {}, "(empty)");
  if (Array.isArray(value)) {
    const entry = ([index, item]) => el("li", {}, valueView(item, html?.[index]));
    return inParts(el("ol.p-values"), [...value.entries()], entry, 20);
  }
  if (typeof value === "object")
    return el(
      "dl.p-values",
      {},
      Object.entries(value).map(([key, item]) => [
        el("dt", {}, key),
        el("dd", {}, valueView(item, html?.[key])),
      ]),
    );
  return el(
    "div.p-text",
    { dir: "auto" },
    typeof value === "boolean" ? (value ? "yes" : "no") : String(value),
  );
}

const LONG_CHARACTERS = 420;
const LONG_LINES = 7;

/** Cuts long content short, with a button that shows it all. */
export function clamped(content, longest = LONG_CHARACTERS, lines = LONG_LINES) {
  const text = content.textContent.trim();
  const rows = Math.max(text.split("\n", 99).length, content.querySelectorAll("li, dt").length);
  if (text.length <= longest && rows <= lines) return content;
  const box = el("div.p-clamped", {}, content);
  const toggle = action("Show all", () => {
    const open = box.classList.toggle("open");
    toggle.textContent = open ? "Show less" : "Show all";
    if (open) box.tabIndex = 0;
  });
  return el("div", {}, box, toggle);
}

/** Copies text, and says on the button whether that worked. */
export async function copyFrom(button, text) {
  try {
    await navigator.clipboard.writeText(text);
    button.dataset.said = "Copied";
  } catch {
    button.dataset.said = "The browser does not allow copying";
  }
  setTimeout(() => delete button.dataset.said, 1500);
}
