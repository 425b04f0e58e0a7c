// The Rounds tab: charts of a simulation, and the moves and beliefs of the round that the player is at.

import { createChart } from "./chart.js";
import { el, fill, setText } from "./dom.js";
import { number } from "./format.js";
import { beliefLine, figure, moveWords } from "./rounds.js";
import { lastWhere, scopeOf } from "./run.js";

const LIVE_REDRAW_MS = 200;

/** Values with the same bounds share a chart. Any other has its own, as its scale may be far from theirs. */
function environmentCharts(events, sheet, seek) {
  const groups = new Map();
  for (const { name, label, bounds } of sheet.environment ?? []) {
    const key = bounds.includes(null) ? name : bounds.join();
    const values = events.map((event) => event.environment[name] ?? 0);
    groups.set(key, [...(groups.get(key) ?? []), { label, values }]);
  }
  return [...groups.values()].map((series) => createChart(series.length > 1 ? "Environment" : series[0].label, series, seek));
}

function roundCards({ actions, rewards, totals, beliefs = [] }, sheet) {
  const nameOf = (id) => sheet.nodes.get(id)?.name ?? id;
  const owners = new Set([...Object.keys(actions), ...beliefs.map((belief) => belief.owner)]);
  return [...owners].map((id) =>
    el(
      "section.p-card",
      {},
      el(
        "div.p-pager",
        {},
        el("h2", { dir: "auto" }, id ? nameOf(id) : "Shared beliefs"),
        Object.hasOwn(actions, id) && el("span.p-muted", {}, `gets ${figure(rewards[id])} · ${figure(totals[id])} so far`),
      ),
      Object.hasOwn(actions, id) && el("p.p-text", { dir: "auto" }, moveWords(actions[id], sheet)),
      beliefs.filter((belief) => belief.owner === id).map((belief) => beliefLine(belief, nameOf)),
    ),
  );
}

/** @type {import("./tabs.js").Tab} */
export const roundsTab = {
  label: "Rounds",
  wanted: (player) => player.data.run && (player.run.sheets[0].environment || player.run.simulations.size),
  create(panel, player) {
    const [heading, figures, cards] = [el("h2"), el("div.p-stack"), el("div.p-stack")];
    panel.append(heading, figures, cards);
    let charts = [];
    let drawn = { at: 0 };
    let shown;

    function draw(played, sheet) {
      const events = played.map(({ event }) => event);
      const seek = (round) => {
        if (!player.inPart(events[round - 1])) player.open(scopeOf(events[0].path));
        player.seek(played[round - 1].at);
      };
      const rewards = Object.keys(events.at(-1)?.rewards ?? {}).map((id) => ({
        label: sheet.nodes.get(id)?.name ?? id,
        values: events.map((event) => event.rewards[id] ?? 0),
      }));
      charts = events.length ? [createChart("Rewards", rewards, seek), ...environmentCharts(events, sheet, seek)] : [];
      fill(figures, charts.map((chart) => chart.element));
    }

    return () => {
      const { run, part } = player;
      const scope = run.simulations.has(part.scope) ? part.scope : ([...run.simulations.keys()][0] ?? "");
      const { played = [], told = [] } = run.simulations.get(scope) ?? {};
      const sheet = run.sheetAt(scope);
      const key = [scope, told.length, played.length].join();
      // While someone drags along a chart, it must stay the same element.
      const busy = player.live && (performance.now() - drawn.at < LIVE_REDRAW_MS || figures.matches(":active"));
      if (key !== drawn.key && !busy) {
        drawn = { key, at: performance.now(), count: played.length };
        shown = undefined;
        draw(played, sheet);
      }
      const latest = told[lastWhere(told, ({ at }) => at <= player.moment)]?.event.round ?? 0;
      const round = Math.min(latest, drawn.count ?? 0);
      if (round === shown) return;
      shown = round;
      setText(heading, round ? `Round ${number(round)} of ${number(drawn.count)}` : "No round has ended yet");
      for (const chart of charts) chart.show(round);
      fill(cards, round > 0 && roundCards(played[round - 1].event, sheet));
    };
  },
};
