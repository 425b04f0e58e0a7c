// A lane for each node, with what it did when. Pale is time spent waiting for others. Dragging scrubs.

import { el, fill, svgEl } from "./dom.js";

const WIDTH = 1000;
const GAP = 4;
const LANE_HEIGHT = 16;
const MOST_ROWS = 4;
const MOST_LANES = 150;
const LIVE_REDRAW_MS = 250;

const laneOf = (work) => `${work.sheet.number} ${work.node}`;

/** Work at the same time goes in separate rows of a lane. */
function lanesOf(works) {
  const lanes = new Map();
  for (const work of works) {
    if (work.started.type !== "node_started") continue;
    const key = laneOf(work);
    if (!lanes.has(key)) lanes.set(key, { first: work, rows: [], bars: [] });
    const lane = lanes.get(key);
    const end = Math.min(work.to, work.handedAt);
    // A step's items take over its row.
    if (work.parent && lane.bars.at(-1)?.work === work.parent && work.started.via === "item")
      lane.rows[lane.bars.pop().row] = -1;
    let row = lane.rows.findIndex((busyUntil) => busyUntil <= work.from);
    if (row < 0) row = lane.rows.length < MOST_ROWS ? lane.rows.length : lane.bars.length % MOST_ROWS;
    lane.rows[row] = end;
    lane.bars.push({ work, row, end });
  }
  return [...lanes.values()];
}

function drawLane({ first, rows, bars }, xOf, player) {
  const height = LANE_HEIGHT / rows.length;
  const spans = { idle: [], busy: [], called: [], asking: [], reused: [], failed: [] };
  const latest = new Map();
  /** Bars too thin to tell apart are drawn as one. */
  function bar(style, from, to, row) {
    const [left, right, before] = [xOf(from), xOf(to), latest.get(style + row)];
    if (before && right - left < 2 * GAP && left >= before.left && left - before.right < GAP)
      return void (before.right = Math.max(before.right, right));
    spans[style].push({ left, right, row });
    latest.set(style + row, spans[style].at(-1));
  }
  const inset = rows.length > 1 ? 1.5 : 3;
  const outline = ({ left, right, row }) =>
    `M${left.toFixed(1)} ${row * height + inset}H${Math.max(left, right - GAP).toFixed(1)}v${height - 2 * inset}H${left.toFixed(1)}z`;
  for (const { work, row, end } of bars) {
    bar(work.kind === "fixed" ? "busy" : "idle", work.from, end, row);
    for (const effect of work.effects) {
      const style = effect.ended?.error
        ? "failed"
        : effect.ended?.reused
          ? "reused"
          : effect.kind === "person"
            ? "asking"
            : work.started.via === "call"
              ? "called"
              : "busy";
      if (player.inPart(effect)) bar(style, effect.from, effect.to, row);
    }
  }
  const track = svgEl("svg", {
    viewBox: `0 0 ${WIDTH} ${LANE_HEIGHT}`,
    preserveAspectRatio: "none",
    "aria-hidden": true,
  });
  for (const [style, list] of Object.entries(spans))
    if (list.length) track.append(svgEl("path", { class: style, d: list.map(outline).join("") }));
  return el(
    "div.p-lane",
    { "data-depth": Math.min(3, first.depth) },
    el("span", { title: first.name }, el("bdi", {}, first.name)),
    track,
  );
}

/** @param {import("./state.js").Player} player */
export function createTimeline(player) {
  const timeline = player.root.querySelector(".player-timeline");
  const [lanes, head] = [el("div"), el("div.p-playhead")];
  const track = el("div.p-track", {}, head);
  timeline.append(el("div.p-lanes", {}, lanes, track));
  let drawn = { version: -1, at: 0 };
  let followed, scrubbing;
  let [start, end] = [0, 0];
  const shareOf = (seconds) => Math.max(0, Math.min(1, (seconds - start) / (end - start || 1)));

  function scrub(event) {
    const { left, width } = track.getBoundingClientRect();
    player.seekTime(start + ((event.clientX - left) / width) * (end - start));
  }
  track.addEventListener("pointerdown", (event) => {
    track.setPointerCapture(event.pointerId);
    scrubbing = true;
    scrub(event);
  });
  track.addEventListener("pointermove", (event) => scrubbing && scrub(event));
  track.addEventListener("lostpointercapture", () => (scrubbing = false));

  return () => {
    const { part, run, live, version, focus } = player;
    const due =
      live && focus === drawn.focus
        ? performance.now() - drawn.at > LIVE_REDRAW_MS
        : version !== drawn.version || live !== drawn.live;
    if (due) {
      drawn = { version, live, focus, at: performance.now() };
      [start, end] = [
        run.clock[part.first] ?? 0,
        part.last === run.last ? player.endTime : run.clock[part.last],
      ];
      const all = lanesOf(part.works);
      const xOf = (index) => WIDTH * shareOf(run.clock[index] ?? end);
      drawn.lanes = new Map(
        all.slice(0, MOST_LANES).map((lane) => [laneOf(lane.first), drawLane(lane, xOf, player)]),
      );
      fill(
        lanes,
        [...drawn.lanes.values()],
        all.length > MOST_LANES && el("p.p-muted", {}, `and ${all.length - MOST_LANES} more`),
      );
    }
    const work = part.beats[player.step]?.work;
    const lane = work !== followed && !scrubbing && work && drawn.lanes?.get(laneOf(work));
    followed = work;
    if (lane)
      timeline.scrollTop = Math.min(
        lane.offsetTop,
        Math.max(timeline.scrollTop, lane.offsetTop + lane.offsetHeight - timeline.clientHeight),
      );
    head.style.translate = `${100 * shareOf(player.time)}%`;
  };
}
