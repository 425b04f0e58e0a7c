// Text boxes in which inputs and earlier answers show as chips.
import { chooseAt } from "./floating.js";

/** The template that a box holds. @param {Element} box */
export function textOf(box) {
  const read = (node) => {
    if (node.nodeType === Node.TEXT_NODE) return node.data;
    if (node.nodeName === "BR") return "\n";
    const inside = node.dataset.text ?? [...node.childNodes].map(read).join("");
    return node.nodeName === "DIV" && node.previousSibling ? `\n${inside}` : inside;
  };
  // Browsers keep one more line break than is shown.
  return [...box.childNodes].map(read).join("").replace(/\n$/, "");
}

function caretIn(box) {
  const selection = getSelection();
  if (selection.rangeCount && box.contains(selection.getRangeAt(0).commonAncestorContainer)) {
    return selection.getRangeAt(0).cloneRange();
  }
  const end = new Range();
  end.selectNodeContents(box);
  end.collapse();
  return end;
}

/** Offers what can be inserted, and puts the choice where the caret was. @param {Element} button */
export async function offerInsert(button) {
  const box = button.closest("[data-field]").querySelector(".textbox");
  const caret = caretIn(box);
  const { right, bottom } = button.getBoundingClientRect();
  box.dataset.inserting = "";
  const choice = await chooseAt(right - 280, bottom + 4, document.getElementById("insertable").innerHTML);
  delete box.dataset.inserting;
  if (!choice?.value) return;
  const chip = Object.assign(document.createElement("span"), { className: "chip", contentEditable: "false" });
  chip.textContent = choice.textContent;
  chip.dataset.text = `{{ ${choice.value} }}`;
  caret.deleteContents();
  caret.insertNode(chip);
  if (chip.previousSibling?.nodeName === "BR" && box.firstChild === chip.previousSibling) box.firstChild.remove();
  box.focus();
  getSelection().collapse(chip.parentNode, [...chip.parentNode.childNodes].indexOf(chip) + 1);
  box.dispatchEvent(new Event("input", { bubbles: true }));
}

// A copied chip pastes as its template, not as its label.
for (const type of ["copy", "cut"]) {
  document.addEventListener(type, (event) => {
    const selection = getSelection();
    if (!document.activeElement.matches(".textbox") || selection.isCollapsed) return;
    event.clipboardData.setData("text/plain", textOf(selection.getRangeAt(0).cloneContents()));
    event.preventDefault();
    if (type === "cut") document.execCommand("delete");
  });
}
