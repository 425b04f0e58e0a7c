// Pans and zooms the drawing inside a container. The view is kept when the drawing is swapped for a new one.

const MIN_SCALE = 0.02;
const MAX_SCALE = 3;
const FAR_SCALE = 0.3;
const DRAG_PIXELS = 4;
const MOST_ANIMATED = 150;

const prefersStillness = () => matchMedia("(prefers-reduced-motion: reduce)").matches;
const clamp = (scale) => Math.min(MAX_SCALE, Math.max(MIN_SCALE, scale));

/** @param {Element} node @returns {{x: number, y: number}} its top left corner, in the drawing's coordinates */
export function positionOf(node) {
  const [x, y] = node
    .getAttribute("transform")
    .match(/-?[\d.]+(e-?\d+)?/g)
    .map(Number);
  return { x, y };
}

const positionsIn = (svg) =>
  new Map([...svg.querySelectorAll("[data-node]")].map((node) => [node.dataset.node, positionOf(node)]));

/** Gives `layer` the children of `fresh`. Those it has already stay, and need not be laid out again. */
function keepSame(layer, fresh) {
  const present = new Map([...layer.children].map((child) => [child.outerHTML, child]));
  const wanted = new Set([...fresh.children].map((child) => present.get(child.outerHTML) ?? child));
  for (const child of [...layer.children]) if (!wanted.has(child)) child.remove();
  let cursor = layer.firstElementChild;
  for (const child of wanted) {
    if (child === cursor) cursor = cursor.nextElementSibling;
    else layer.insertBefore(child, cursor);
  }
}

/**
 * Dispatches "viewport:change" ({detail: {scale}}) on the container.
 * @param {HTMLElement} container holds one svg.drawing, at any depth
 * @param {{padding?: number, smallest?: number, canPan?: (event: PointerEvent) => boolean}} options
 *   `smallest` is the least scale at which a drawing opens; a larger drawing opens at its start.
 */
export function createViewport(container, options = {}) {
  const { padding = 48, smallest = 0.35 } = options;
  const canPan =
    options.canPan ?? ((event) => !event.shiftKey && !event.target.closest(".node, .start, .edge"));
  const view = { x: 0, y: 0, scale: 1 };
  const pointers = new Map();
  let svg = null;
  let followsSize = true;
  let dragged = 0;
  let glide = null;

  function apply() {
    const [moved, transform] = [svg?.querySelector(".viewport"), `translate(${view.x} ${view.y}) scale(${view.scale})`];
    if (moved?.getAttribute("transform") !== transform) moved?.setAttribute("transform", transform);
    container.style.backgroundPosition = `${view.x}px ${view.y}px`;
    container.classList.toggle("far", view.scale < FAR_SCALE);
    container.dispatchEvent(new CustomEvent("viewport:change", { detail: { scale: view.scale } }));
  }

  function fitWithin(least) {
    if (!svg) return;
    const [x, y, width, height] = svg.dataset.bounds.split(" ").map(Number);
    const frame = svg.getBoundingClientRect();
    if (!frame.width) return;
    const margin = Math.min(padding, frame.width / 40);
    const whole = Math.min(1, (frame.width - 2 * margin) / width, (frame.height - 2 * margin) / height);
    view.scale = clamp(Math.max(whole, least));
    // Start is at the origin. Along an axis that does not fit, show it rather than the middle.
    const place = (from, size, room) => {
      const [near, far] = [margin - from * view.scale, room - margin - (from + size) * view.scale];
      return far >= near ? (near + far) / 2 : Math.max(far, Math.min(near, room / 2));
    };
    view.x = place(x, width, frame.width);
    view.y = place(y, height, frame.height);
    apply();
  }

  function panBy(dx, dy) {
    followsSize = false;
    view.x += dx;
    view.y += dy;
    apply();
  }

  /** @returns {{x: number, y: number}} a point of the window, in the drawing's coordinates */
  function toDrawing(clientX, clientY) {
    const frame = svg.getBoundingClientRect();
    return {
      x: (clientX - frame.left - view.x) / view.scale,
      y: (clientY - frame.top - view.y) / view.scale,
    };
  }

  /** Zooms around a point of the window, or else around the middle. */
  function zoomBy(factor, clientX, clientY) {
    const frame = svg.getBoundingClientRect();
    const fixed = toDrawing(clientX ?? frame.left + frame.width / 2, clientY ?? frame.top + frame.height / 2);
    const growth = clamp(view.scale * factor) - view.scale;
    view.scale += growth;
    panBy(-fixed.x * growth, -fixed.y * growth);
  }

  /** Pans just far enough to show an element, or the node with this id. @param {Element | string} target */
  function reveal(target, { smoothly = false } = {}) {
    const element =
      typeof target === "string" ? svg.querySelector(`[data-node="${CSS.escape(target)}"]`) : target;
    if (!element) return;
    glide?.finish();
    const [box, frame] = [element.getBoundingClientRect(), svg.getBoundingClientRect()];
    const shift = (near, far) => (near > 0 ? near + padding : far < 0 ? far - padding : 0);
    const dx = shift(frame.left - box.left, frame.right - box.right);
    const dy = shift(frame.top - box.top, frame.bottom - box.bottom);
    if (!dx && !dy) return;
    const transform = () => `translate(${view.x}px, ${view.y}px) scale(${view.scale})`;
    const from = transform();
    panBy(dx, dy);
    if (smoothly && !prefersStillness())
      glide = svg
        .querySelector(".viewport")
        .animate({ transform: [from, transform()] }, { duration: 300, easing: "ease-out" });
  }

  function glideFrom(before) {
    const nodes = svg.querySelectorAll("[data-node]");
    if (nodes.length > MOST_ANIMATED || prefersStillness()) return;
    const timing = { duration: 180, easing: "ease-out" };
    let moved = false;
    for (const node of nodes) {
      const [from, to] = [before.get(node.dataset.node), positionOf(node)];
      if (!from || Math.hypot(from.x - to.x, from.y - to.y) < 2) continue;
      node.animate({ transform: [from, to].map(({ x, y }) => `translate(${x}px, ${y}px)`) }, timing);
      moved = true;
    }
    if (moved) svg.querySelector(".edges").animate({ opacity: [0, 0.1, 1] }, timing);
  }

  /** Takes up a swapped drawing. This also happens by itself, before the next paint. */
  function refresh() {
    const old = svg;
    svg = container.querySelector("svg.drawing") ?? old;
    if (!svg || (svg === old && !svg.hasAttribute("viewBox"))) return;
    // Placed first: the editor shows a drawing only once it has no viewBox, and so lays it out once.
    if (old) apply();
    else fitWithin(smallest);
    svg.removeAttribute("viewBox");
    if (old) glideFrom(positionsIn(old));
  }

  /** Makes the drawing like `fresh`, keeping the cards and arrows that are the same. @param {Element} fresh */
  function update(fresh) {
    const before = positionsIn(svg);
    for (const { name, value } of fresh.attributes)
      if (name !== "viewBox" && svg.getAttribute(name) !== value) svg.setAttribute(name, value);
    for (const layer of [".edges", ".nodes"]) keepSame(svg.querySelector(layer), fresh.querySelector(layer));
    glideFrom(before);
  }

  container.addEventListener("pointerdown", (event) => {
    dragged = 0;
    if (event.defaultPrevented || !svg?.contains(event.target)) return;
    if (event.button === 1 || (event.button === 0 && (pointers.size || canPan(event))))
      pointers.set(event.pointerId, event);
  });

  container.addEventListener("pointermove", (event) => {
    const last = pointers.get(event.pointerId);
    if (!last) return;
    if (!event.buttons) return release(event);
    pointers.set(event.pointerId, event);
    const [dx, dy] = [event.clientX - last.clientX, event.clientY - last.clientY];
    dragged += Math.hypot(dx, dy);
    if (dragged > DRAG_PIXELS) {
      container.setPointerCapture(event.pointerId);
      container.classList.add("panning");
    }
    panBy(dx / pointers.size, dy / pointers.size);
    const other = [...pointers.values()].find((pointer) => pointer !== event);
    if (!other) return;
    const gap = (pointer) =>
      Math.hypot(pointer.clientX - other.clientX, pointer.clientY - other.clientY) || 1;
    zoomBy(gap(event) / gap(last), (event.clientX + other.clientX) / 2, (event.clientY + other.clientY) / 2);
  });

  function release(event) {
    pointers.delete(event.pointerId);
    if (!pointers.size) container.classList.remove("panning");
  }
  container.addEventListener("pointerup", release);
  container.addEventListener("pointercancel", release);

  // The click that ends a pan must not change the selection.
  container.addEventListener(
    "click",
    (event) => event.detail && dragged > DRAG_PIXELS && event.stopImmediatePropagation(),
    true,
  );

  container.addEventListener(
    "wheel",
    (event) => {
      if (!svg?.contains(event.target)) return;
      event.preventDefault();
      // A trackpad scrolls in small steps, often sideways, and reports a pinch as Ctrl. A mouse wheel zooms.
      const pinch = event.ctrlKey || event.metaKey;
      if (!pinch && !event.deltaMode && (event.deltaX || Math.abs(event.deltaY) < 50))
        return panBy(-event.deltaX, -event.deltaY);
      const step = Math.max(-18, Math.min(18, event.deltaY * (event.deltaMode ? 18 : 1)));
      zoomBy(Math.exp(-step / 100), event.clientX, event.clientY);
    },
    { passive: false },
  );

  container.addEventListener(
    "focusin",
    ({ target }) => target.matches(".node:focus-visible") && reveal(target),
  );

  container.classList.add("drawing-frame");
  new MutationObserver(refresh).observe(container, { childList: true, subtree: true });
  new ResizeObserver(() => followsSize && fitWithin(smallest)).observe(container);
  refresh();

  return {
    /** Shows the whole drawing, or as much as fits at the `least` scale. */
    fit: (least = 0) => fitWithin(typeof least === "number" ? least : 0),
    zoomBy,
    panBy,
    toDrawing,
    reveal,
    refresh,
    update,
    get scale() {
      return view.scale;
    },
  };
}
