// Play, step, speed and scrub, by button and by key, and the address of the moment.

import { copyFrom, el, setText } from "./dom.js";
import { duration, number } from "./format.js";
import { goUp } from "./places.js";
import { lastWhere } from "./run.js";
import { isUnderWay, sentence, underWay } from "./sentences.js";

const ADDRESS_DELAY_MS = 250;

function addressOf(player) {
  const address = new URL(location.href);
  const parts = new URLSearchParams();
  if (!player.following) parts.set("at", player.run.events[player.moment].seq);
  if (!player.following && player.fraction) parts.set("on", player.fraction.toFixed(3));
  if (player.focus) parts.set("in", player.focus);
  address.hash = parts;
  return address.href;
}

function goToAddress(player) {
  const parts = new URLSearchParams(location.hash.slice(1));
  if (parts.has("in") || player.focus) player.open(parts.get("in") ?? "");
  const fraction = Math.max(0, Math.min(0.999, Number(parts.get("on")) || 0));
  if (parts.has("at"))
    player.seek(
      lastWhere(player.run.events, (event) => event.seq <= Number(parts.get("at"))),
      fraction,
    );
  if (parts.has("play")) player.toggle();
}

/** @param {import("./state.js").Player} player */
export function createControls(player) {
  const control = (name) => player.root.querySelector(`[data-control="${name}"]`);
  const [play, speed, slider, caption, time, link] = [
    "play",
    "speed",
    "slider",
    "caption",
    "time",
    "link",
  ].map(control);
  const commands = {
    first: () => player.seek(0),
    back: () => player.stepBy(-1),
    play: () => player.toggle(),
    forward: () => player.stepBy(1),
    last: () => player.seek(Infinity),
    link: () => copyFrom(link, addressOf(player)),
  };
  for (const [name, command] of Object.entries(commands)) control(name).addEventListener("click", command);
  speed.addEventListener("change", () => (player.speed = Number(speed.value)));
  slider.addEventListener("input", () => player.seek(player.part.beats[slider.value]?.to ?? 0));

  const changeSpeed = (by) => () => {
    speed.selectedIndex = Math.max(0, Math.min(speed.length - 1, speed.selectedIndex + by));
    player.speed = Number(speed.value);
  };
  const keys = new Map(
    Object.entries({
      " ": commands.play,
      k: commands.play,
      ArrowLeft: commands.back,
      ArrowRight: commands.forward,
      Home: commands.first,
      End: commands.last,
      "<": changeSpeed(-1),
      ">": changeSpeed(1),
      Escape: () => player.focus && goUp(player),
    }),
  );
  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    const taken = target !== slider && target.closest("input, textarea, select, dialog, [contenteditable]");
    const presses = key === " " && target.closest("button, summary, a");
    if (
      !keys.has(key) ||
      taken ||
      presses ||
      event.defaultPrevented ||
      event.ctrlKey ||
      event.metaKey ||
      event.altKey ||
      !player.root.isConnected
    )
      return;
    if (key !== "Escape") event.preventDefault();
    keys.get(key)();
  });
  addEventListener("hashchange", () => goToAddress(player));
  goToAddress(player);

  let timer;
  return () => {
    const { step, playing, part } = player;
    const beat = part.beats[step];
    const title =
      beat &&
      el(
        "span",
        {},
        isUnderWay(beat, player) ? underWay(beat) : sentence(beat, player).title,
      ).textContent.trim();
    setText(caption, beat ? `Step ${number(step + 1)} of ${number(part.beats.length)} · ${title}` : "");
    caption.ariaLive = playing || player.live ? "off" : "polite";
    setText(time, `${duration(player.time)} / ${duration(player.endTime)}`);
    Object.assign(slider, {
      max: Math.max(0, part.beats.length - 1),
      value: step,
      ariaValueText: caption.textContent,
    });
    slider.style.setProperty("--played", `${(100 * step) / (Number(slider.max) || 1)}%`);
    play.ariaLabel = playing ? "Pause" : "Play";
    player.root.classList.toggle("playing", playing);
    player.root.classList.toggle("moving", playing || (player.live && player.following));
    clearTimeout(timer);
    if (playing) return;
    timer = setTimeout(
      () => addressOf(player) === location.href || history.replaceState(history.state, "", addressOf(player)),
      ADDRESS_DELAY_MS,
    );
  };
}
