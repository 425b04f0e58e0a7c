// The viewer's Settings tab: the selected node's or arrow's settings, or else the workflow's.

import { action, fill, fromServer } from "./dom.js";

/** @type {import("./tabs.js").Tab} */
export const settingsTab = {
  label: "Settings",
  wanted: (player) => player.data.sheets[0].settings,
  create(panel, player) {
    let shown;
    return () => {
      const { sheet } = player.part;
      const html = new Map(sheet.settings).get(player.selected) ?? sheet.settings[0][1];
      if (html === shown) return;
      shown = html;
      const inner = !player.data.run && player.run.sheets[sheet.nodes.get(player.selected)?.inner];
      const outer = !player.data.run && sheet.number > 0 && player.run.sheets[0];
      fill(
        panel,
        outer && action(`Back to ${outer.name}`, () => player.browse(outer)),
        fromServer(html),
        inner && action("Open its drawing", () => player.browse(inner), "p-button"),
      );
    };
  },
};
