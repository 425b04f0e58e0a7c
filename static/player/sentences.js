// Each beat of the story in words, with the names that the user gave.

import { action, clamped, el, folded, inParts, valueView } from "./dom.js";
import { brief, counted, score } from "./format.js";
import { beliefLine, figure, labelIn, moveWords, turnAt } from "./rounds.js";

const who = (name) => el("strong", {}, el("bdi", {}, name));
const verb = (kind, words) => el(`span.p-${kind}`, {}, ` ${words} `);
const aside = (...words) => el("p.p-muted", {}, words);
const quote = (text) => text && clamped(el("p.p-quote", { dir: "auto" }, `“${text}”`));
const shown = (value, html) => clamped(valueView(value, html));
const thinking = (text) => text && folded("Thinking", () => valueView(text));

const RESUMED = {
  person: "A person resumes the run",
  answer: "The run goes on with the answer",
  recovery: "The run picks up after an interruption",
};
const ENDED = {
  finished: "The run finishes",
  failed: "The run fails",
  stopped: "The run stops",
  waiting: "The run waits for a person",
};
const TRAVELS = {
  conversation: "the conversation",
  thinking: "its thinking",
  notes: "earlier notes",
  earlier_calls: "earlier calls",
};
const TOOL_VERBS = {
  python: "runs",
  function: "runs",
  program: "runs",
  http: "fetches",
  mcp: "uses a tool",
  file: "reads a file",
};

/** One argument reads as a quotation, several as labelled values. */
function said(value) {
  const values = value && typeof value === "object" ? Object.values(value) : [value];
  if (!values.length || value == null) return null;
  return values.length === 1 && typeof values[0] === "string" ? quote(values[0]) : shown(value);
}

function arrowLine(arrow, name, sheet) {
  const { words, names } = sheet.conditions.get(arrow.condition) ?? { words: arrow.condition };
  const reason = arrow.spent
    ? "the loop has used up its repeats"
    : words && `${arrow.fired ? "because" : "which is only taken if"} ${words}`;
  const values = Object.entries(arrow.values ?? {}).map(([key, value]) => {
    const text = typeof value === "string" && value ? `“${brief(value)}”` : brief(value);
    return aside(`Here ${names?.[key] ?? key} was ${text}`);
  });
  return el(
    `li.${arrow.fired ? "fired" : "passed-over"}`,
    {},
    arrow.fired ? "To " : "Not to ",
    who(name(arrow.to)),
    reason && `, ${reason}`,
    values,
  );
}

function modelNotes(effect) {
  return effect?.ended?.outcome?.notes?.map((note) => aside(note));
}

function turnWords({ ended }, result) {
  if (!ended) return "is cut off";
  if (ended.error) return "gets no reply";
  if (result) return "answers";
  if (!ended.outcome?.tool_calls?.length) return "drafts an answer";
  return ended.outcome.text?.trim() ? "says" : "picks its next move";
}

/** For each kind of beat: its title, and a function that builds what follows the title. */
const TELLERS = {
  run_started({ event }, name, player) {
    const labels = new Map(player.run.sheets[0].inputs);
    const values = Object.entries(event.variables ?? {}).map(([key, value]) => [
      labels.get(key) ?? key,
      value,
    ]);
    const earlier =
      event.messages?.length > 0 && aside(`After ${counted(event.messages.length, "earlier message")}`);
    return [
      [who("Input")],
      () => [earlier, shown(event.input), values.length > 0 && shown(Object.fromEntries(values))],
    ];
  },
  run_resumed: ({ event }) => [[RESUMED[event.by] ?? RESUMED.person]],
  run_ended: ({ event, explained }) => [
    [who(ENDED[event.status])],
    () => event.error && !explained && shown(event.error),
  ],
  turn({ effect, result, work }) {
    const { outcome, error } = effect.ended ?? {};
    return [
      [who(work.name), ` ${turnWords(effect, result)}`],
      () => [
        thinking(outcome?.thinking),
        result ? shown(result.output, result.html) : (error || outcome?.text) && shown(error ?? outcome.text),
        !outcome?.text && outcome?.tool_calls?.map((call) => said(call.arguments)),
        modelNotes(effect),
      ],
    ];
  },
  answer: ({ work, result }) => [
    [who(work.name), work.kind === "agent" && !Array.isArray(result.output) ? " answers" : " finishes"],
    () => shown(result.output, result.html),
  ],
  tool: ({ work, effect, result }) => [
    [who(work.name), ` ${effect.ended?.error ? "fails" : (TOOL_VERBS[effect.kind] ?? "runs")}`],
    () =>
      result
        ? shown(result.output, result.html)
        : effect.ended && shown(effect.ended.error ?? effect.ended.outcome),
  ],
  question({ work, effect }) {
    const { wants, ask, show, choices } = effect.started.request ?? {};
    const answer = effect.ended?.outcome;
    const did = !answer
      ? "waits for a person"
      : wants !== "approval"
        ? "gets an answer"
        : answer.approved
          ? "is approved"
          : "is rejected";
    return [
      [who(work.name), ` ${did}`, answer?.by && ` by ${answer.by}`],
      () => [
        quote(ask),
        !answer && show && shown(show),
        choices?.length > 0 && aside(`Choices: ${brief(choices, 400)}`),
        answer?.text && shown(answer.text),
      ],
    ];
  },
  handoff({ event, effect }, name) {
    const others = (event.offered ?? []).filter((id) => id !== event.to);
    const along = () => aside(["the request", ...event.travels.map((key) => TRAVELS[key] ?? key)].join(", "));
    return [
      [who(name(event.node)), verb("handoff", "hands off to"), who(name(event.to))],
      () => [
        quote(event.reason),
        event.note && event.note !== event.reason && said(event.note),
        others.length > 0 && aside(`Could also have chosen: ${others.map(name).join(", ")}`),
        event.ignored?.length > 0 &&
          aside(`Ignored, as the first handoff wins: ${event.ignored.map(name).join(", ")}`),
        event.travels && folded("What goes with it", along),
        thinking(effect?.ended?.outcome?.thinking),
        modelNotes(effect),
      ],
    ];
  },
  call: ({ event, callee, effect }, name) => [
    [who(name(event.source)), verb("call", "calls"), who(callee.name)],
    () => [said(event.input), thinking(effect?.ended?.outcome?.thinking), modelNotes(effect)],
  ],
  routed({ event }, name, player) {
    const taken = event.arrows.filter((arrow) => arrow.fired).map((arrow) => name(arrow.to));
    return [
      [
        who(name(event.node)),
        taken.length ? [verb("then", "leads to"), who(taken.join(", "))] : " leads no further",
      ],
      () =>
        el(
          "ul.p-arrows",
          {},
          event.arrows.map((arrow) => arrowLine(arrow, name, player.run.sheetAt(event.path))),
        ),
    ];
  },
  move({ work, result, effect }) {
    const { move, reason } = result.output;
    const isNamed = typeof move === "string";
    return [
      [who(work.name), isNamed ? ` plays “${brief(move)}”` : " makes its move"],
      () => [!isNamed && shown(moveWords(move, work.sheet)), quote(reason), thinking(effect?.ended?.outcome?.thinking), modelNotes(effect)],
    ];
  },
  round({ event }, name, player) {
    const sheet = player.run.sheetAt(event.path);
    const listed = (values, say) => Object.entries(values).map(([key, value]) => say(key, figure(value))).join(", ");
    const environment = listed(event.environment, (key, value) => `${labelIn(sheet, key)} ${value}`);
    return [
      [who(`Round ${event.round}`), " ends"],
      () => [shown(`${listed(event.rewards, (id, reward) => `${name(id)} gets ${reward}`)}.`), environment && aside(`It was played at ${environment}.`)],
    ];
  },
  belief: ({ event }, name) => [
    [who(name(event.node)), event.belief?.owner === "" ? " shares a belief" : " forms a belief"],
    () => event.belief && beliefLine(event.belief, name),
  ],
  loop_pass: ({ event }, name) => [[`Pass ${event.number} of the loop from `, who(name(event.node))]],
  fan_out({ event, work }, name, player) {
    function chip(item) {
      const button = action(
        String(item.started.index + 1),
        () => player.open(item.path),
        `p-chip.${item.ended?.error ? "failed" : ""}`,
      );
      button.title = brief(item.started.item);
      button.setAttribute(
        "aria-label",
        `Open item ${item.started.index + 1}${item.ended?.error ? ", which failed" : ""}`,
      );
      return button;
    }
    const items = () =>
      player.run.works
        .filter((item) => item.parent === work && item.started.via === "item")
        .sort((a, b) => a.started.index - b.started.index);
    return [
      [who(name(event.node)), ` works through ${counted(event.count, "item")}`],
      () => inParts(el("div.p-chips"), items(), chip, 24),
    ];
  },
  enter: ({ work }, name, player) => [
    [who(work.name), " starts its workflow"],
    () => work.innerPath && action("Open its drawing", () => player.open(work.innerPath), "p-button"),
  ],
  gate({ event }, name) {
    const next = event.passed
      ? ""
      : event.retrying
        ? "It tries again."
        : event.blocking
          ? "No attempts are left."
          : "The run carries on anyway.";
    const line = (label, value, needed) =>
      el(
        "p.p-score",
        {},
        el("meter", { value, low: needed, optimum: 1, "aria-label": label }),
        `${label} ${score(value)}, needs ${score(needed)}`,
      );
    return [
      [
        who(name(event.node)),
        verb(event.passed ? "good" : "warn", event.passed ? "passes" : "falls short in"),
        "its quality check",
      ],
      () => [
        line("Score", event.score, event.threshold),
        Object.entries(event.scores ?? {}).map(([label, value]) =>
          line(label, value, event.thresholds?.[label] ?? event.threshold),
        ),
        quote(event.feedback),
        aside(next),
      ],
    ];
  },
  guardrail: ({ event }, name) => [
    [who(name(event.node)), verb("warn", "breaks a guardrail")],
    () => [
      aside(brief(event.broken, 400).replaceAll("_", " ")),
      quote(event.reason),
      event.retrying && aside("It tries again."),
    ],
  ],
  node_failed: ({ event, work }) => [
    [who(work.name), verb("bad", event.upstream ? "cannot run" : "fails")],
    () => [shown(event.error), event.handled && aside("The run carries on.")],
  ],
  notice: ({ event }, name) => [
    [event.node ? ["About ", who(name(event.node))] : "Note"],
    () => shown(event.text),
  ],
  limit: ({ event }) => [[verb("warn", "A limit is reached")], () => shown(event.text)],
};

/** @param {import("./beats.js").Beat} beat @returns {{title: Array, body: () => any}} */
export function sentence(beat, player) {
  const isMove = beat.result?.output?.move !== undefined && turnAt(beat.work.path);
  const [title, body = () => null] = TELLERS[isMove ? "move" : beat.kind](
    beat,
    (node) => player.run.nameAt(beat.path, node),
    player,
  );
  return { title, body };
}

/** The title of a beat that is under way. */
export function underWay(beat) {
  const doing =
    beat.kind === "question"
      ? " waits for a person"
      : beat.effect?.kind === "model"
        ? " is thinking"
        : " is working";
  return [who(beat.work?.name ?? ""), doing];
}

/** Whether a beat has begun and not yet happened. An open question is told in full. */
export function isUnderWay(beat, player) {
  return (
    beat.from <= player.moment &&
    beat.to > player.moment &&
    !(beat.kind === "question" && beat.to === Infinity)
  );
}
