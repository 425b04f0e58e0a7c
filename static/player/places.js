// The items, passes, rounds, attempts and sub-workflows that a path lies in. Each can be opened.

import { action, el, fill } from "./dom.js";

/** @param {import("./run.js").Run} run @returns {{path: string, label: string, owner: string}[]} outermost first */
export function placesOf(run, path) {
  const parts = path.split("/");
  return parts.flatMap((part, index) => {
    const [, kind, count] = part.match(/^#(item|pass|round|try|in)(\d*)$/) ?? [];
    if (!kind) return [];
    const place = parts.slice(0, index + 1).join("/");
    const outer = parts.slice(0, index).join("/");
    const owner = ["pass", "round"].includes(kind) ? "" : (run.workAt(outer)?.name ?? "");
    const item = kind === "item" && run.workAt(place)?.started.index + 1;
    const label = {
      item: `item ${item || count}`,
      pass: `pass ${count}`,
      round: `round ${count}`,
      try: `attempt ${count}`,
      in: `inside ${owner}`,
    }[kind];
    return [{ path: place, label, owner: kind === "in" ? "" : owner }];
  });
}

/** Opens the place around the one that is open. */
export function goUp(player) {
  player.open(placesOf(player.run, player.focus).at(-2)?.path ?? "");
}

/** @param {import("./state.js").Player} player */
export function createCrumbs(player) {
  const crumbs = player.root.querySelector(".player-crumbs");
  let shown = "";
  return () => {
    if (shown === player.focus) return;
    shown = player.focus;
    crumbs.hidden = !shown;
    const places = [{ path: "", label: "Whole run" }, ...placesOf(player.run, shown)];
    fill(
      crumbs,
      places.map(({ path, label, owner }) => {
        const words = owner ? `${owner}, ${label}` : label;
        return path === shown
          ? el("strong", {}, words)
          : [action(words, () => player.open(path)), el("span", { "aria-hidden": true }, "/")];
      }),
    );
  };
}
