const keyOf = (node) => node.dataset?.key;

/**
 * Makes `old` look like `fresh` with as little change as will do, so that focus, scrolling and open folds stay.
 * @param {Element} old
 * @param {Element} fresh
 * @param {(old: Element, fresh: Element) => void} updateField decides about each field, whole
 */
export function morphChildren(old, fresh, updateField) {
  const wanted = [...fresh.childNodes].filter(matters);
  const keys = new Set(wanted.map(keyOf));
  for (const node of [...old.childNodes]) if (!matters(node) || (keyOf(node) && !keys.has(keyOf(node)))) node.remove();

  let cursor = old.firstChild;
  for (const node of wanted) {
    if (cursor?.nodeName === node.nodeName && keyOf(cursor) === keyOf(node)) {
      const next = cursor.nextSibling;
      morph(cursor, node, updateField);
      cursor = next;
    } else {
      old.insertBefore(node, cursor);
    }
  }
  while (cursor?.nextSibling) cursor.nextSibling.remove();
  cursor?.remove();
}

// Line breaks between tags would only put the two lists out of step.
const matters = (node) => node.nodeType !== Node.TEXT_NODE || node.data.trim() || !node.data.includes("\n");

function morph(old, fresh, updateField) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.data = fresh.data;
  } else if (old.matches("[data-field]")) {
    updateField(old, fresh);
  } else {
    for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
      const value = fresh.getAttribute(name);
      if (name === "open" || value === old.getAttribute(name)) continue;
      if (value === null) old.removeAttribute(name);
      else old.setAttribute(name, value);
    }
    morphChildren(old, fresh, updateField);
  }
}
