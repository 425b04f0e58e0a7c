// The Exact request tab: one call as it was made, rebuilt from the journal's parts, and its reply.

import { action, copyFrom, el, fill, folded, valueView } from "./dom.js";
import { costWords, dotted, duration, number, usageOf } from "./format.js";
import { lastWhere } from "./run.js";

const ROLES = { system: "Instructions", user: "Message to it", assistant: "It said", tool: "Result" };
const PURPOSES = { judge: "quality check", guardrail: "guardrail check", decision: "choice" };
const KINDS = {
  python: "script",
  function: "function",
  program: "program",
  http: "web request",
  mcp: "MCP tool",
  coding_agent: "coding agent",
  file: "file",
  person: "question",
};

export function purposeOf(effect) {
  return effect.kind === "model"
    ? (PURPOSES[effect.started.request?.purpose] ?? "model call")
    : (KINDS[effect.kind] ?? effect.kind);
}

/** A model call's request, with its parts put back in. */
function rebuild(request, parts) {
  const messages = [];
  for (
    let part = parts.get(request.messages);
    part && messages.length < parts.size;
    part = parts.get(part.after)
  )
    messages.push(part.value);
  const system = parts.get(request.system)?.value;
  if (system) messages.push(typeof system === "string" ? { role: "system", content: system } : system);
  const { settings, tool_choice } = request;
  return {
    settings,
    messages: messages.reverse(),
    tools: parts.get(request.tools)?.value,
    tool_choice,
    schema: parts.get(request.schema)?.value,
  };
}

const block = (label, ...content) => el("section.p-block", {}, el("h3", {}, label), content);

function toolCall(call) {
  const { name, arguments: given } = call.function ?? call;
  return el(
    "div.p-tool",
    {},
    "Uses ",
    el("code", {}, name),
    valueView(typeof given === "string" ? JSON.parse(given || "{}") : given),
    call.problem && valueView(call.problem),
  );
}

function offered({ function: tool }) {
  return el(
    "div.p-tool",
    {},
    el("code", {}, tool.name),
    valueView(tool.description),
    folded("What it fills in", () => valueView(tool.parameters?.properties)),
  );
}

function modelCall({ started, ended }, parts) {
  const request = rebuild(started.request ?? {}, parts);
  const reply = ended?.outcome;
  const copy = action("Copy the request", () => copyFrom(copy, JSON.stringify(request, null, 2)), "p-button");
  return [
    request.messages.map((message) =>
      block(
        ROLES[message.role] ?? message.role,
        message.content && valueView(message.content),
        message.tool_calls?.map(toolCall),
      ),
    ),
    request.tools?.length > 0 &&
      block(
        request.tool_choice === "required" ? "It had to use one of" : "On offer",
        request.tools.map(offered),
      ),
    request.schema && folded("The form of answer asked for", () => valueView(request.schema)),
    folded("Model settings", () => valueView(request.settings)),
    reply?.thinking && el("div.p-thinking", {}, block("Thinking", valueView(reply.thinking))),
    reply &&
      el(
        "div.p-reply",
        {},
        block(
          "Reply",
          (reply.text || !reply.tool_calls?.length) && valueView(reply.text),
          reply.tool_calls?.map(toolCall),
        ),
      ),
    reply?.notes?.map((note) => el("p.p-muted", {}, note)),
    copy,
  ];
}

function view(effect, player) {
  const { started, ended } = effect;
  const total = usageOf([effect]);
  const usage = ended?.reused ? total.saved : total;
  const facts = dotted(
    ended?.reused && "Reused from an earlier run",
    effect.kind === "model" && dotted(ended?.outcome?.model, ended?.outcome?.connection),
    ended ? duration(ended.seconds ?? 0) : "No reply yet",
    usage.tokens && `${number(usage.input)} tokens in, ${number(usage.output)} out`,
    costWords(usage),
  );
  return [
    el("h2", {}, dotted(effect.work?.name, purposeOf(effect))),
    el("p.p-muted", {}, facts),
    effect.kind === "model"
      ? modelCall(effect, player.run.parts)
      : [
          block("Request", valueView(started.request)),
          ended && !ended.error && el("div.p-reply", {}, block("Result", valueView(ended.outcome))),
        ],
    ended?.error && el("div.p-bad", {}, block("It failed", valueView(ended.error))),
  ];
}

/** @type {import("./tabs.js").Tab} */
export const requestTab = {
  label: "Exact request",
  wanted: (player) => player.data.run && !player.data.public,
  opensOn: "inspect",
  create(panel, player) {
    let picked, pickedAt, shown;
    function pick(effect) {
      player.seek(effect.to);
      [picked, pickedAt] = [effect, player.moment];
    }
    player.addEventListener("inspect", ({ detail }) => pick(detail));
    const turn = (by) => () => pick(player.part.effects[shown.index + by]);
    const [back, place, next] = [
      action("Previous", turn(-1), "p-button"),
      el("span.p-muted"),
      action("Next", turn(1), "p-button"),
    ];
    const body = el("div.p-request");
    panel.append(el("div.p-pager", {}, back, place, next), body);

    return () => {
      const { effects, beats } = player.part;
      const latest =
        effects[
          Math.max(
            0,
            lastWhere(effects, (effect) => effect.from <= player.moment),
          )
        ];
      const effect =
        (pickedAt === player.moment && effects.includes(picked) && picked) ||
        beats[player.step]?.effect ||
        latest;
      const index = effects.indexOf(effect);
      [back.disabled, next.disabled] = [index <= 0, index >= effects.length - 1];
      place.textContent = effect
        ? `${number(index + 1)} of ${number(effects.length)}`
        : "No request has been made.";
      if (shown?.effect !== effect || shown?.ended !== effect?.ended)
        fill(body, effect && view(effect, player));
      shown = { effect, index, ended: effect?.ended };
    };
  },
};
