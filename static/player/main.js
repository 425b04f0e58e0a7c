// Starts the player that drawing/player.py has written into the page.

import { createControls } from "./controls.js";
import { createHeadline } from "./headline.js";
import { followLive } from "./live.js";
import { createCrumbs } from "./places.js";
import { createStage } from "./stage.js";
import { Player } from "./state.js";
import { createTabs } from "./tabs.js";
import { createTimeline } from "./timeline.js";

const LIVE_TICK_MS = 300;

function start(root) {
  const source = root.querySelector(".player-data");
  const player = new Player(root, JSON.parse(source.textContent));
  source.remove();
  const makers = player.data.run ? [createHeadline, createControls, createTimeline, createCrumbs] : [];
  const views = [...makers, createStage, createTabs].map((make) => make(player));
  player.addEventListener("change", () => {
    for (const update of views) update();
    root.dataset.ready = "";
  });
  if (!player.data.live) return;
  followLive(player);
  setInterval(() => player.live && player.changed(), LIVE_TICK_MS);
}

document.querySelectorAll(".player").forEach(start);
