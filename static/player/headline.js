// The top of the player: how the run stands, and its answer or its reason for stopping.

import { clamped, el, fill, fromServer, setText, valueView } from "./dom.js";
import { costWords, dotted, duration, savedWords, tokenWords, usageOf } from "./format.js";

const STATUSES = {
  queued: ["Starting", "waiting"],
  running: ["Running", "now"],
  waiting: ["Waiting for a person", "asking"],
  finished: ["Finished", "done"],
  failed: ["Failed", "failed"],
  stopped: ["Stopped", "stopped"],
  unfinished: ["Unfinished", "stopped"],
};

/** @param {import("./state.js").Player} player */
export function createHeadline(player) {
  const [status, facts, answer] = ["status", "facts", "answer"].map((name) =>
    player.root.querySelector(`.player-${name}`),
  );
  const { run, data } = player;
  let shown, usage, version;

  function outcome(ending, standing) {
    if (standing === "unfinished") return "The record ends here, before the run did.";
    if (standing === "waiting")
      return run.effects
        .filter((effect) => effect.kind === "person" && !effect.ended)
        .map((effect) => valueView(dotted(effect.work?.name, effect.started.request?.ask)));
    if (!ending) return null;
    const hasOutput = standing === "finished" || (ending.output != null && ending.output !== "");
    return [
      ending.error && el("p.p-reason", { dir: "auto" }, ending.error),
      hasOutput && clamped(valueView(ending.output, ending.html), 320, 6),
    ];
  }

  return () => {
    const standing =
      !data.live && ["queued", "running"].includes(player.status) ? "unfinished" : player.status;
    const ending = player.live ? undefined : run.endingAt(Infinity);
    if (version !== player.version) [version, usage] = [player.version, usageOf(run.effects)];
    const by =
      ending?.answered_by && standing === "finished" && `answered by ${run.nameAt("", ending.answered_by)}`;
    const time = run.events.length && duration(player.endTime);
    setText(
      facts,
      player.offline || dotted(by, time, tokenWords(usage), costWords(usage), savedWords(usage), data.note),
    );
    const rehearsal = run.events[0]?.rehearsal;
    const key = [standing, ending?.seq, rehearsal].join();
    if (key === shown) return;
    shown = key;
    const [words, state] = STATUSES[standing];
    player.root.dataset.status = standing;
    fill(
      status,
      el("strong", { "data-state": state }, fromServer(data.icons[state]), words),
      rehearsal && el("span.p-tag.p-rehearsal", {}, "Rehearsal: placeholder text, no model was asked"),
    );
    fill(answer, outcome(ending, standing));
  };
}
