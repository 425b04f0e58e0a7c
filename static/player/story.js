// The Story tab: a card for each beat. Only those near the current one are built.

import { action, el, fill, setText } from "./dom.js";
import { counted, dotted, duration, number, savedWords, tokenWords, usageOf } from "./format.js";
import { placesOf } from "./places.js";
import { within } from "./run.js";
import { isUnderWay, sentence, underWay } from "./sentences.js";

const NEARBY = 8;
const SHOWN_WHOLE = 60;
const MORE = 50;
const LONGEST_STREAM = 1500;

function costLine(beat) {
  const { effect } = beat;
  if (!effect?.ended || (effect.beat && effect.beat !== beat)) return "";
  const usage = usageOf([effect]);
  if (effect.ended.reused)
    return el(
      "span.p-tag.p-reused",
      { title: savedWords(usage) },
      dotted("reused", usage.saved.tokens && `saved ${tokenWords(usage.saved)}`),
    );
  return effect.kind === "model" && dotted(duration(effect.ended.seconds ?? 0), tokenWords(usage));
}

function buttons(beat, player) {
  const { work, result, effect } = beat;
  function rerun(change) {
    const detail = { path: work.path, node: work.node, output: work.ended?.output, change };
    player.root.dispatchEvent(new CustomEvent("player:rerun", { bubbles: true, detail }));
  }
  const canRerun =
    player.data.actions &&
    !player.live &&
    work &&
    (result || beat.kind === "handoff" || (beat.kind === "node_failed" && !beat.event.upstream));
  const inspect = () => player.dispatchEvent(new CustomEvent("inspect", { detail: effect }));
  return el(
    "div.p-actions",
    {},
    canRerun && action("Rerun from here", () => rerun(false), "p-button"),
    canRerun && beat.kind !== "handoff" && action("Change this answer", () => rerun(true), "p-button"),
    effect && !player.data.public && action("Exact request", inspect),
  );
}

/** @param {"ahead" | "under-way" | "happened"} phase */
function build(beat, phase, player) {
  const { title, body } = sentence(beat, player);
  const heading = el("button.p-title", { type: "button" }, phase === "under-way" ? underWay(beat) : title);
  const depth = Math.min(3, (beat.work?.depth ?? 0) - (player.run.workAt(player.focus)?.depth ?? 0));
  const card = el(`li.p-card.${phase}`, { "data-kind": beat.kind, "data-depth": depth }, heading);
  card.addEventListener("click", ({ target }) => {
    if (target.closest(".p-title") || (!target.closest("button, a, summary") && getSelection().isCollapsed))
      player.seek(beat.to);
  });
  if (phase === "ahead") return card;
  const places = placesOf(player.run, beat.path).filter((place) => !within(player.focus, place.path));
  const links = places.map(({ path, label }) =>
    el("button.p-tag", { type: "button", title: `Open ${label}`, onclick: () => player.open(path) }, label),
  );
  const footer = el("div.p-foot", {}, links, phase === "happened" && costLine(beat));
  const arriving = () => [
    el("div.p-text.p-thinking", { dir: "auto" }),
    el("div.p-text.p-stream", { dir: "auto" }),
  ];
  return fill(
    card,
    heading,
    phase === "happened" ? [body(), footer, buttons(beat, player)] : [arriving(), footer],
  );
}

/** Shows text as it arrives: as it really does in a live run, and spread over the call's time in a past one. */
function stream(card, { effect }, player) {
  let { text = "", thinking = "", draft } = player.run.streams.get(effect?.path) ?? {};
  const outcome = effect?.ended?.outcome;
  if (typeof outcome?.text === "string") {
    const { clock } = player.run;
    const share = (player.time - clock[effect.from]) / (clock[effect.to] - clock[effect.from] || 1);
    text = outcome.text.slice(0, outcome.text.length * share);
  }
  // An answer in fields, such as a move, arrives as JSON. It is shown once it is whole.
  if (/^\s*\{/.test(text) && (player.data.public || effect.started.request?.schema)) text = "";
  const tail = (words) => (words.length > LONGEST_STREAM ? `…${words.slice(-LONGEST_STREAM)}` : words);
  const before = card.textContent.length;
  setText(card.querySelector(".p-thinking"), text ? "" : tail(thinking));
  setText(card.querySelector(".p-stream"), tail(text));
  if (text) setText(card.firstChild.lastChild, draft ? " is drafting an answer" : " is writing");
  return card.textContent.length !== before;
}

/** @type {import("./tabs.js").Tab} */
export const storyTab = {
  label: "Story",
  wanted: (player) => player.data.run,
  create(panel, player) {
    const list = el("ol.p-story");
    const widen = (before, after) => () => {
      [first, end] = [Math.max(0, first - before), end + after];
      player.changed();
    };
    const [earlier, later] = [action("", widen(MORE, 0)), action("", widen(0, MORE))];
    const empty = el("p.p-muted", {}, "The story starts when the run does.");
    panel.append(empty, earlier, list, later);
    let cards = new Map();
    let [first, end] = [0, 0];
    let step, focus;

    return (justOpened) => {
      const { beats } = player.part;
      const moved = justOpened || step !== player.step || focus !== player.focus;
      if (focus !== player.focus) cards.clear();
      ({ step, focus } = player);
      if (beats.length <= SHOWN_WHOLE) [first, end] = [0, beats.length];
      else if (moved && (step < first || step >= end - 2))
        [first, end] = [Math.max(0, step - NEARBY), step + NEARBY];
      const atBottom = panel.scrollHeight - panel.scrollTop - panel.clientHeight < 60;

      let grew = false;
      const kept = new Map();
      for (const beat of beats.slice(first, end)) {
        const phase = isUnderWay(beat, player)
          ? "under-way"
          : beat.from > player.moment
            ? "ahead"
            : "happened";
        const growing =
          ["fan_out", "enter"].includes(beat.kind) && beat.work?.to === Infinity && player.version;
        const key = [phase, beat.kind, beat.to, Boolean(beat.result), player.live, growing].join();
        const entry =
          cards.get(beat)?.key === key ? cards.get(beat) : { key, card: build(beat, phase, player) };
        if (phase === "under-way") grew = stream(entry.card, beat, player) || grew;
        entry.card.ariaCurrent = beat === beats[step] ? "step" : null;
        kept.set(beat, entry);
      }
      const hadFocus = list.contains(document.activeElement);
      const wanted = new Set([...kept.values()].map((entry) => entry.card));
      for (const card of [...list.children]) if (!wanted.has(card)) card.remove();
      [...wanted].forEach(
        (card, index) =>
          list.children[index] === card || list.insertBefore(card, list.children[index] ?? null),
      );
      cards = kept;

      empty.hidden = beats.length > 0;
      [earlier.hidden, later.hidden] = [first === 0, end >= beats.length];
      setText(earlier, counted(first, "earlier step"));
      setText(later, `${number(Math.max(0, beats.length - end))} more`);
      const current = kept.get(beats[step])?.card;
      if (hadFocus && !list.contains(document.activeElement))
        current?.firstChild.focus({ preventScroll: true });
      if (current && (moved || (grew && atBottom))) scrollTo(panel, current);
    };
  },
};

/** Scrolls the panel alone: scrollIntoView would also move the page on a phone. */
function scrollTo(panel, card) {
  const bottom = card.offsetTop + card.offsetHeight + 48 - panel.clientHeight;
  panel.scrollTop = Math.min(Math.max(panel.scrollTop, bottom), card.offsetTop - 12);
}
