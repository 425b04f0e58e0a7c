// Shows the moment on the drawing: each node's state, the counts on arrows, and control travelling along them.

import { createViewport } from "../drawing/viewport.js";
import { fromServer, setText, svgEl } from "./dom.js";
import { brief, counted, dotted, duration, number, tokenWords, usageOf } from "./format.js";
import { turnAt } from "./rounds.js";

const MOST_DOTS = 24;
const LOOKING_AROUND_MS = 5000;
const LONGEST_FACTS = 33;
const LEAST_SCALE = 0.55;
const STATE_WORDS = {
  now: "now",
  waiting: "waiting",
  asking: "needs a person",
  done: "done",
  reused: "reused",
  failed: "failed",
  stopped: "stopped",
};

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) groups.get(keyOf(item))?.push(item) ?? groups.set(keyOf(item), [item]);
  return groups;
}

/** What a node's card says at the player's moment. @returns {{state: string, words?: string, facts?: string}} */
function standing(player, works, children) {
  const { moment, run } = player;
  const begun = works.filter((work) => work.from <= moment);
  if (!begun.length)
    return !works.length && (run.endingAt(Infinity)?.status ?? "waiting") !== "waiting"
      ? { state: "unused", facts: "not reached" }
      : { state: "" };
  const latest = begun.at(-1);
  const ran = begun.filter(({ started }) => started.type !== "node_skipped" && !started.upstream);
  if (!ran.length)
    return {
      state: "unused",
      facts: latest.ended.upstream
        ? "a step before it failed"
        : latest.ended.reason === "rejected"
          ? "skipped after a rejection"
          : "skipped",
    };

  const endOf = (work) => Math.min(work.to, work.handedAt);
  const open = ran.filter((work) => endOf(work) > moment);
  const outermost = ran.filter((work) => work.started.via !== "item" || work.parent?.node !== work.node);
  const seconds = outermost.reduce(
    (sum, work) => sum + (endOf(work) > moment ? player.time : run.clock[endOf(work)]) - run.clock[work.from],
    0,
  );
  const effects = ran
    .flatMap((work) => work.innerEffects ?? work.effects)
    .filter((effect) => effect.from <= moment && player.inPart(effect));
  const usage = usageOf(effects.filter((effect) => effect.to <= moment));
  const last = outermost.at(-1) ?? ran.at(-1);
  const itemsDone = () =>
    (children.get(last) ?? []).filter((work) => work.to <= moment && player.inPart(work)).length;
  const times = last.itemCount
    ? `${number(itemsDone())} of ${number(last.itemCount)}`
    : outermost.length > 1 && `${number(outermost.length)}×`;
  const facts = [
    dotted(times, duration(seconds), tokenWords(usage)),
    dotted(times, tokenWords(usage)),
    dotted(times),
  ].find((line) => line.length <= LONGEST_FACTS);

  if (open.length) {
    const ending = run.endingAt(moment);
    if (ending && ending.status !== "waiting") return { state: "stopped", facts };
    if (effects.some((effect) => effect.kind === "person" && effect.to > moment))
      return { state: "asking", facts: "waiting for an answer" };
    const awaited = open
      .flatMap((work) => children.get(work) ?? [])
      .filter((work) => work.node !== last.node && work.from <= moment && work.to > moment);
    const busy = effects.some((effect) => effect.to > moment);
    if (!busy && awaited.length)
      return {
        state: "waiting",
        facts: `waiting for ${brief([...new Set(awaited.map((work) => work.name))], 20)}`,
      };
    return { state: ending ? "waiting" : "now", facts, edges: open.map((work) => work.edge) };
  }
  if (last.handedAt > moment && last.ended?.type === "node_failed")
    return { state: last.ended.stopped ? "stopped" : "failed", facts };
  // A reward fails after its participant's move is done.
  const ending = run.endingAt(moment);
  if (ending?.status === "failed" && ending.error_node === last.node && last.sheet === run.sheets[0] && turnAt(last.path))
    return { state: "failed", facts };
  const reused = effects.length && effects.every((effect) => effect.ended?.reused);
  return reused
    ? { state: "reused", facts: usage.saved.tokens ? `saved ${tokenWords(usage.saved)}` : "not run again" }
    : { state: "done", facts };
}

function badge(style, text, x, y, symbol) {
  const width = text.length * 6.2 + (symbol ? 34 : 14);
  const group = svgEl("g", {
    class: `badge ${style}`,
    transform: `translate(${x - (symbol ? width : width / 2)} ${y - 10})`,
    "aria-hidden": true,
  });
  const label = svgEl("text", { x: width / 2 + (symbol ? 7 : 0), y: 14 });
  label.textContent = text;
  group.append(svgEl("rect", { width, height: 20, rx: 10 }), label);
  if (symbol) group.append(fromServer(symbol));
  return group;
}

/** An arrow's count goes beside a short label, above a long one, and else on its line. */
function countSpot(edge) {
  const label = edge.querySelector(".label:not(.crowded) rect");
  const line = edge.querySelector(".line");
  if (!label) return line.getPointAtLength(line.getTotalLength() / 3);
  const [x, y, width, height] = ["x", "y", "width", "height"].map((name) => Number(label.getAttribute(name)));
  return width < 80 ? { x: x - 11, y: y + height / 2 } : { x: x + width - 14, y: y - 7 };
}

/** @param {import("./state.js").Player} player */
export function createStage(player) {
  const frame = player.root.querySelector(".player-drawing");
  const viewport = createViewport(frame, { padding: 28, smallest: LEAST_SCALE, canPan: () => true });
  const drawings = new Map([[player.run.sheets[0], frame.querySelector("svg.drawing")]]);
  const views = new WeakMap();
  let sheet, version, nodes, edges, works, children, travels;
  let shown = Infinity;
  let leftAloneUntil = 0;

  function take(next) {
    if (!drawings.has(next)) drawings.set(next, fromServer(next.svg).firstElementChild);
    const svg = drawings.get(next);
    if (!svg.isConnected) {
      frame.querySelector("svg.drawing").replaceWith(svg);
      viewport.refresh();
      viewport.fit(LEAST_SCALE);
    }
    const index = (key) =>
      new Map([...svg.querySelectorAll(`[data-${key}]`)].map((element) => [element.dataset[key], element]));
    [sheet, nodes, edges] = [next, index("node"), index("edge")];
  }

  /** What was first drawn on an element, and what the player has put there since. */
  function viewOf(element) {
    if (!views.has(element)) {
      const facts = element.querySelector(".facts");
      views.set(element, {
        facts,
        plainFacts: facts?.textContent,
        title: element.querySelector("title"),
        label: element.querySelector("title").textContent,
        state: "",
      });
    }
    return views.get(element);
  }

  function showNode(element, { state, facts }) {
    const view = viewOf(element);
    if (view.state === state && view.said === facts) return;
    setText(view.facts, facts ?? view.plainFacts);
    setText(view.title, `${view.label}\n${dotted(STATE_WORDS[state], facts)}`.trim());
    view.said = facts;
    if (view.state === state) return;
    view.state = element.dataset.state = state;
    element.classList.toggle("unused", state === "unused");
    view.badge?.remove();
    if (STATE_WORDS[state])
      element.append((view.badge = badge("state", STATE_WORDS[state], 198, 0, player.data.icons[state])));
  }

  function dotOn(element, style) {
    const dot = svgEl("circle", { class: `dot ${style}`, r: 6 });
    dot.style.offsetPath = `path("${element.querySelector(".line").getAttribute("d")}")`;
    element.append(dot);
    return dot;
  }

  function showEdge(element, count, unused, active) {
    const view = viewOf(element);
    const state = unused ? "unused" : count ? "taken" : "ahead";
    if (view.state !== state) {
      view.state = element.dataset.state = state;
      element.classList.toggle("unused", unused);
    }
    if (active !== Boolean(view.dot)) view.dot = active ? dotOn(element, "resting") : view.dot.remove();
    if (view.count === count) return;
    if (count || view.count) setText(view.title, `${view.label}\nTaken ${counted(count, "time")}`);
    view.count = count;
    view.badge?.remove();
    if (count < 2) return;
    view.spot ??= countSpot(element);
    element.append((view.badge = badge("count", `${number(count)}×`, view.spot.x, view.spot.y)));
  }

  /** Sends a dot along each arrow taken since the last frame, and back along each call that has answered. */
  function sendDots(active) {
    const passed = (at) => at > shown && at <= player.moment;
    if (player.moment - shown > 40 || frame.querySelectorAll(".dot.passing").length > MOST_DOTS) return;
    const out = player.part.travels.filter(
      (travel) => passed(travel.at) && travel.scope === player.part.scope && !active.has(travel.edge),
    );
    const back = player.part.works.filter(
      (work) => passed(work.to) && work.started.via === "call" && work.scope === player.part.scope,
    );
    for (const [list, style] of [
      [out, "passing"],
      [back, "passing back"],
    ]) {
      for (const element of list.map(({ edge }) => edges.get(edge)).filter(Boolean)) {
        const dot = dotOn(element, style);
        setTimeout(() => dot.remove(), 700);
      }
    }
  }

  function update() {
    const { part, moment } = player;
    if (sheet !== part.sheet) take(part.sheet);
    if (version !== player.version) {
      version = player.version;
      const here = part.works.filter((work) => work.scope === part.scope);
      works = groupBy(here, (work) => work.node);
      children = groupBy(here, (work) => work.parent);
      travels = groupBy(
        part.travels.filter((travel) => travel.scope === part.scope),
        (travel) => travel.edge,
      );
    }
    for (const [id, element] of [...nodes, ...edges])
      element.classList.toggle("selected", id === player.selected);
    if (!player.run.events.length) return;

    const active = new Set();
    for (const [id, element] of nodes) {
      const now = standing(player, works.get(id) ?? [], children);
      showNode(
        element,
        player.focus && !player.focus.endsWith("/#in") && !works.has(id) ? { state: "unused" } : now,
      );
      for (const edge of now.edges ?? []) if (active.size < MOST_DOTS) active.add(edge);
    }
    const ended = !player.live && player.status !== "waiting";
    for (const [id, element] of edges) {
      const taken = travels.get(id) ?? [];
      showEdge(
        element,
        taken.filter((travel) => travel.at <= moment).length,
        ended && !taken.length,
        active.has(id),
      );
    }
    if (moment === shown) return;
    if (moment > shown) sendDots(active);
    shown = moment;
    const beat = part.beats[player.step];
    const moving = player.playing || (player.live && player.following);
    // The run's own beats belong to no node: show where it began, or where it ended.
    const edgeOfRun = beat?.kind === "run_started" ? part.works[0] : part.beats[player.step - 1]?.work;
    let work = (beat?.to <= moment && beat.callee) || beat?.work || edgeOfRun;
    while (work && work.scope !== part.scope) work = work.parent;
    if (work && (!moving || performance.now() > leftAloneUntil))
      viewport.reveal(nodes.get(work.node), { smoothly: moving });
  }

  /** Selects a node or arrow, and goes to the next time that it did something. */
  function choose(element) {
    const { node, edge } = element?.dataset ?? {};
    player.selected = node ?? edge ?? null;
    const isOf = (work) => work?.node === node && work.scope === player.part.scope;
    const moments = node
      ? player.part.beats.filter((beat) => isOf(beat.work) && beat.kind !== "routed").map((beat) => beat.to)
      : (travels.get(edge) ?? []).map((travel) => travel.at);
    if (moments.length) player.seek(moments.find((at) => at > player.moment) ?? moments[0]);
    player.changed();
  }

  // The view follows the run, except while someone is looking around in it.
  const leaveAlone = () => (leftAloneUntil = performance.now() + LOOKING_AROUND_MS);
  for (const type of ["pointerdown", "pointerup", "wheel"])
    frame.addEventListener(type, leaveAlone, { passive: true });
  frame.addEventListener("click", ({ target }) => choose(target.closest(".node, .edge")));
  frame.addEventListener("keydown", (event) => {
    if (!["Enter", " "].includes(event.key) || !event.target.matches(".node, .edge")) return;
    event.preventDefault();
    choose(event.target);
  });
  frame.addEventListener("dblclick", ({ target }) => {
    const runs = works.get(target.closest(".node")?.dataset.node)?.filter((work) => work.innerPath) ?? [];
    if (runs.length) player.open((runs.findLast((work) => work.from <= player.moment) ?? runs[0]).innerPath);
  });
  const zooms = {
    in: () => viewport.zoomBy(1.25),
    out: () => viewport.zoomBy(0.8),
    fit: () => viewport.fit(),
  };
  for (const button of player.root.querySelectorAll("[data-zoom]"))
    button.addEventListener("click", zooms[button.dataset.zoom]);
  return update;
}
