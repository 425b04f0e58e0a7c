// The Usage tab: calls, latency, tokens and cost for each agent, with its history.

import { action, el, fill, inParts } from "./dom.js";
import {
  brief,
  costWords,
  counted,
  dotted,
  duration,
  number,
  savedWords,
  tokenWords,
  usageOf,
} from "./format.js";
import { purposeOf } from "./request.js";

function figures(usage) {
  const figure = (label, value) => el("div", {}, el("dt", {}, label), el("dd", {}, value));
  return el(
    "dl.p-figures",
    {},
    figure("Calls", number(usage.calls)),
    figure("Latency", usage.calls ? duration(usage.seconds / usage.calls) : "–"),
    figure("Tokens in", number(usage.input)),
    figure("Out", number(usage.output)),
    figure("Cost", costWords(usage) || (usage.unpriced ? "unknown" : "$0")),
  );
}

function historyLine(effect, player) {
  const { outcome, error, seconds = 0, reused } = effect.ended;
  const reply = error || outcome.text || brief(outcome.tool_calls?.map((call) => call.name));
  const go = () =>
    player.data.public
      ? player.seek(effect.to)
      : player.dispatchEvent(new CustomEvent("inspect", { detail: effect }));
  const facts = dotted(
    `At ${duration(player.run.clock[effect.from])}`,
    purposeOf(effect),
    reused ? "reused" : duration(seconds),
    tokenWords(usageOf([effect])),
  );
  return el("div.p-history", {}, action(facts, go), el("div.p-muted", { dir: "auto" }, brief(reply, 90)));
}

/** @type {import("./tabs.js").Tab} */
export const usageTab = {
  label: "Usage",
  wanted: (player) => player.data.run,
  create(panel, player) {
    const opened = new Set();
    let shown;

    function agentCard({ key, name, calls, usage }, total) {
      const history = el("details", { open: opened.has(key) && "" }, el("summary", {}, "History"));
      history.addEventListener("toggle", () => {
        opened[history.open ? "add" : "delete"](key);
        if (history.children.length === 1) inParts(history, calls, (effect) => historyLine(effect, player));
      });
      const share = el("meter", {
        value: usage.tokens,
        max: total.tokens || 1,
        "aria-label": "Share of the tokens",
      });
      return el(
        "section.p-card",
        {},
        el("div.p-pager", {}, el("h2", { dir: "auto" }, name), share),
        figures(usage),
        el("p.p-muted", {}, savedWords(usage)),
        history,
      );
    }

    return () => {
      const calls = player.part.effects.filter(
        (effect) => effect.kind === "model" && effect.ended && effect.work,
      );
      if (shown === `${calls.length} ${player.focus}`) return;
      shown = `${calls.length} ${player.focus}`;
      const agents = new Map();
      for (const effect of calls) {
        const { sheet, node, name } = effect.work;
        const key = `${sheet.number} ${node}`;
        if (!agents.has(key))
          agents.set(key, { key, name: sheet.number ? `${name} (in ${sheet.name})` : name, calls: [] });
        agents.get(key).calls.push(effect);
      }
      const total = usageOf(calls);
      const ranked = [...agents.values()]
        .map((agent) => ({ ...agent, usage: usageOf(agent.calls) }))
        .sort((a, b) => b.usage.tokens - a.usage.tokens);
      const unpriced =
        total.unpriced > 0 &&
        `The price of ${counted(total.unpriced, "call")} is not known. It can be set in the model’s settings.`;
      fill(
        panel,
        el(
          "section.p-card",
          { "data-kind": "total" },
          el("h2", {}, player.focus ? "This part of the run" : "The whole run"),
          figures(total),
          el("p.p-muted", {}, dotted(savedWords(total), unpriced)),
        ),
        inParts(el("div.p-stack"), ranked, (agent) => agentCard(agent, total)),
      );
    };
  },
};
