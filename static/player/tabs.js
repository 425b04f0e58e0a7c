// The side panel. To add a tab, write a Tab and list it in TABS.

import { el } from "./dom.js";
import { requestTab } from "./request.js";
import { settingsTab } from "./settings.js";
import { roundsTab } from "./simulation.js";
import { storyTab } from "./story.js";
import { usageTab } from "./usage.js";

/**
 * @typedef {object} Tab
 * @property {string} label
 * @property {(player: import("./state.js").Player) => boolean} wanted asked again whenever events arrive
 * @property {(panel: HTMLElement, player: import("./state.js").Player) => (justOpened: boolean) => void} create
 *   returns a function that is called, while the tab is open, whenever the moment or the run changes
 * @property {string} [opensOn] an event of the player that opens this tab
 */
const TABS = [roundsTab, storyTab, requestTab, usageTab, settingsTab];

/** @param {import("./state.js").Player} player */
export function createTabs(player) {
  const side = player.root.querySelector(".player-side");
  const list = el("div.p-tabs", { role: "tablist", "aria-label": "About this run" });
  side.append(list);
  const made = new Map();
  let current, shown, version;

  function choose(tab) {
    current = tab;
    player.changed();
  }

  function make(tab) {
    const id = `player-tab-${TABS.indexOf(tab)}`;
    const button = el(
      "button",
      { type: "button", role: "tab", id, "aria-controls": `${id}-panel`, onclick: () => choose(tab) },
      tab.label,
    );
    const panel = el("div.p-panel", {
      role: "tabpanel",
      id: `${id}-panel`,
      "aria-labelledby": id,
      tabindex: "0",
      hidden: "",
    });
    list.append(button);
    side.append(panel);
    if (tab.opensOn) player.addEventListener(tab.opensOn, () => choose(tab));
    made.set(tab, { button, panel, update: tab.create(panel, player) });
    current ??= tab;
    list.hidden = made.size < 2;
  }

  list.addEventListener("keydown", (event) => {
    const by = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (!by) return;
    event.preventDefault();
    const tabs = [...made.keys()];
    choose(tabs.at((tabs.indexOf(current) + by) % tabs.length));
    made.get(current).button.focus();
  });

  return () => {
    if (version !== player.version) TABS.filter((tab) => !made.has(tab) && tab.wanted(player)).forEach(make);
    version = player.version;
    for (const [tab, { button, panel }] of made) {
      button.ariaSelected = tab === current;
      button.tabIndex = tab === current ? 0 : -1;
      panel.hidden = tab !== current;
    }
    made.get(current).update(shown !== current);
    shown = current;
  };
}
