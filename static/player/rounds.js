// A simulation's rounds: folded from the journal, and told in words.

import { el } from "./dom.js";
import { brief } from "./format.js";

const decimals = new Intl.NumberFormat("en", { maximumFractionDigits: 4, signDisplay: "negative" });
const TURN = /#round(\d+)\/[^/]+$/;

export const figure = (value) =>
  (value && Math.abs(value) < 0.0001 ? value.toPrecision(2) : decimals.format(value)).replace("-", "−");
export const signed = (value) => `${value > 0 ? "+" : ""}${figure(value)}`;

/** The number of the round, if a path is a participant's own turn in one. */
export const turnAt = (path) => Number(path.match(TURN)?.[1] ?? 0);

/** One simulation. A round that was played again after an edit replaces the earlier one. */
export class Rounds {
  /** @type {{at: number, event: object}[]} by round, and in the order in which they were told */
  played = [];
  told = [];

  add(event, at) {
    const round = { at, event };
    this.told.push(round);
    this.played[Math.min(event.round - 1, this.played.length)] = round;
  }
}

/** @param {import("./run.js").Sheet} sheet */
export const labelIn = (sheet, name) => sheet.environment?.find((value) => value.name === name)?.label ?? name;

export function moveWords(move, sheet) {
  if (typeof move !== "object" || !move) return brief(move);
  const changes = Object.entries(move).filter(([, change]) => change);
  return changes.map(([name, change]) => `${labelIn(sheet, name)} ${signed(change)}`).join(", ") || "No change";
}

export function beliefLine({ about, name, value, confidence, source, step }, nameOf) {
  return el(
    "div.p-belief",
    {},
    el("div", { dir: "auto" }, `${about ? `${nameOf(about)}, ` : ""}${name}: ${brief(value, 300)}`),
    el(
      "p.p-score",
      {},
      el("meter", { value: confidence, "aria-label": "Confidence" }),
      `${Math.round(confidence * 100)}% sure · ${source}${step ? ` · step ${step}` : ""}`,
    ),
  );
}
