// A line chart by round. Its lines are drawn once; only the cursor and the legend follow the player.

import { el, setText, svgEl } from "./dom.js";
import { figure } from "./rounds.js";

const WIDTH = 1000;
const HEIGHT = 100;
const COLOURS = 6;
const MOST_DOTTED = 30;

function pathOf(values, yOf) {
  const step = WIDTH / Math.max(1, values.length - 1);
  const points = values.map((value, index) => `${(index * step).toFixed(1)} ${yOf(value).toFixed(1)}`);
  const dots = values.length <= MOST_DOTTED ? points.map((point) => `M${point}h0`).join("") : "";
  return [`M${points.join("L")}`, dots];
}

/**
 * @param {{label: string, values: number[]}[]} series each with a value for every round
 * @param {(round: number) => void} seek
 * @returns {{element: HTMLElement, show: (round: number) => void}} round 0 is before the first has ended
 */
export function createChart(title, series, seek) {
  const count = series[0].values.length;
  let [low, high] = [Infinity, -Infinity];
  for (const { values } of series) for (const value of values) [low, high] = [Math.min(low, value), Math.max(high, value)];
  const yOf = (value) => (high > low ? (HEIGHT * (high - value)) / (high - low) : HEIGHT / 2);
  const styleOf = (index) => `p-series-${index % COLOURS}${index >= COLOURS ? " p-dashed" : ""}`;

  const lines = svgEl("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", role: "img" });
  const ranges = series.map(({ label, values }) => `${label} from ${figure(values[0])} to ${figure(values.at(-1))}`);
  lines.ariaLabel = `${title}: ${ranges.join("; ")}`;
  series.forEach(({ values }, index) => {
    const [line, dots] = pathOf(values, yOf);
    lines.append(svgEl("path", { class: styleOf(index), d: line }), svgEl("path", { class: `${styleOf(index)} p-dots`, d: dots }));
  });
  const cursor = el("div.p-cursor");
  const plot = el("div.p-plot", {}, lines, el("div.p-ahead", {}, cursor));

  function scrub(event) {
    if (event.type === "pointerdown") plot.setPointerCapture(event.pointerId);
    if (!plot.hasPointerCapture(event.pointerId)) return;
    const { left, width } = plot.getBoundingClientRect();
    seek(1 + Math.round(Math.max(0, Math.min(1, (event.clientX - left) / width)) * (count - 1)));
  }
  for (const type of ["pointerdown", "pointermove"]) plot.addEventListener(type, scrub);

  const values = series.map(() => el("b"));
  const ticks = (style, ...labels) => el(`div.${style}`, { "aria-hidden": true }, [...new Set(labels)].map((label) => el("span", {}, label)));
  const element = el(
    "figure.p-chart",
    {},
    el("figcaption", { dir: "auto" }, title),
    ticks("p-y", figure(high), figure(low)),
    plot,
    ticks("p-x", "round 1", count > 1 ? figure(count) : "round 1"),
    el("ul.p-legend", {}, series.map(({ label }, index) => el("li", {}, el("i", { class: styleOf(index) }), el("bdi", {}, label), values[index]))),
  );
  return {
    element,
    show(round) {
      cursor.style.translate = `${(100 * Math.max(0, round - 1)) / Math.max(1, count - 1)}%`;
      series.forEach((one, index) => setText(values[index], round ? figure(one.values[round - 1]) : "–"));
    },
  };
}
