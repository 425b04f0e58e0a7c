// Picks the beats of the story out of the events. A beat is one card, and one step of the player.

/**
 * @typedef {object} Beat
 * @property {string} kind
 * @property {string} path
 * @property {number} from the event at which it gets under way
 * @property {number} to the event at which it has happened; Infinity until then
 * @property {object} event
 * @property {import("./run.js").Work} [work]
 * @property {import("./run.js").Effect} [effect] the model call or other effect behind it
 * @property {object} [result] the node_finished event, if this beat gave the node's answer
 */

/** @param {import("./run.js").Run} run @param span what the event began or ended */
export function tell(run, event, span) {
  const at = run.last;
  const work = event.path === undefined ? undefined : run.workAt(event.path);

  function add(kind, more = {}) {
    const beat = { kind, path: event.path ?? "", from: at, to: at, event, work, ...more };
    run.beats.push(beat);
    if (beat.work) beat.work.lastBeat = beat;
    return beat;
  }

  /** A turn that said nothing and only acted becomes the card of what it did. */
  function act(kind, actor, more) {
    const turn = actor?.turn;
    const silent =
      turn?.kind === "turn" && turn.effect.ended?.outcome && !turn.effect.ended.outcome.text?.trim();
    const fields = { work: actor, effect: turn?.effect, ...more };
    return silent ? Object.assign(turn, { kind, event, to: at, ...fields }) : add(kind, fields);
  }

  switch (event.type) {
    case "run_ended":
      for (const beat of run.beats) beat.to = Math.min(beat.to, at);
      return add(event.type, { explained: ["limit", "node_failed"].includes(run.beats.at(-1)?.kind) });
    case "run_resumed":
      // Whatever a crash cut off ends here. A question stays open.
      for (const beat of run.beats) if (beat.kind !== "question") beat.to = Math.min(beat.to, at);
      return add(event.type);
    case "run_started":
    case "fan_out":
    case "notice":
    case "limit":
    case "loop_pass":
    case "round":
      return add(event.type);
    case "belief":
      return act("belief", work, {});
    case "handoff":
      return act("handoff", work, {});
    case "gate":
    case "guardrail":
      if (event.type === "guardrail" && event.passed) return;
      return add(event.type, {
        effect: work?.effects.findLast(
          (effect) => effect.from > (work.turn?.from ?? -1) && effect.kind === "model",
        ),
      });
    case "routed": {
      // An approval has been told already, and says which way the run goes.
      const isApproval = work?.effects.at(-1)?.started.request?.wants === "approval";
      const plain = event.arrows.every((arrow) => (arrow.fired || isApproval) && !arrow.condition && !arrow.spent);
      const choice = work?.effects.findLast((effect) => effect.started.request?.purpose === "decision");
      return plain || add("routed", { effect: choice });
    }
    case "node_started":
      if (event.via === "call") act("call", span.parent, { callee: span });
      if (event.via === "handoff" && span.parent) {
        const handoff = run.beats.findLast(
          (beat) => beat.kind === "handoff" && beat.event.to === span.node && !beat.callee,
        );
        if (handoff) Object.assign(handoff, { to: at, callee: span });
      }
      if (span.kind === "workflow") add("enter");
      return;
    case "effect_started":
    case "effect_finished":
    case "effect_failed":
      if (span.from === at) beginEffect(span, add);
      if (span.beat && span.ended) span.beat.to = at;
      return;
    case "node_finished":
      return finish(span, event, at, add);
    case "node_failed":
      // One failure ends every agent of its chain, and every step around it. Tell it once.
      if (span.parent && !event.handled) span.parent.toldError = event.error;
      if (event.stopped || (span.toldError && event.error.includes(span.toldError))) return;
      if (
        span.lastBeat?.effect?.ended?.type === "effect_failed" &&
        span.lastBeat.effect.beat === span.lastBeat
      ) {
        return Object.assign(span.lastBeat, { kind: "node_failed", event, to: at });
      }
      return add("node_failed");
  }
}

function beginEffect(effect, add) {
  const { work, kind, started } = effect;
  if (!work) return;
  const speaks =
    kind === "coding_agent" || (kind === "model" && (started.request?.purpose ?? "agent") === "agent");
  const isItsWork = work.kind !== "agent" && kind !== "model" && !work.turn;
  if (!speaks && kind !== "person" && !isItsWork && work.turn?.path !== effect.path) return;
  effect.beat = work.turn = add(speaks ? "turn" : kind === "person" ? "question" : "tool", {
    effect,
    to: Infinity,
  });
}

function finish(work, event, at, add) {
  if (work.handedAt < at || (work.kind === "decision" && !work.effects.length)) return;
  const { turn } = work;
  const said = turn?.effect.ended?.outcome;
  const gaveIt =
    turn?.kind === "turn"
      ? said && !said.tool_calls?.length
      : turn?.kind === "tool" || turn?.kind === "question";
  if (!gaveIt) return work.kind === "decision" || add("answer", { result: event });
  turn.result = event;
  if (work.lastBeat === turn) turn.to = at;
}
