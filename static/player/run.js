// Folds a journal (docs/journal.md) into spans. Each span knows the events at which it begins and ends,
// so any moment can be shown without folding again.

/**
 * @typedef {object} Sheet A drawing: the workflow's own, or a sub-workflow's. See drawing/player.py.
 * @typedef {object} Span
 * @property {string} path
 * @property {number} from the index of the event that began it
 * @property {number} to the index of the event that ended it; Infinity while it is open
 * @typedef {Span & {node: string, name: string, sheet: Sheet, scope: string, parent?: Work, depth: number,
 *   started: object, ended?: object, handedAt: number, effects: Effect[], edge?: string,
 *   itemCount?: number, innerPath?: string, innerEffects?: Effect[]}} Work One node's turn at work.
 * @typedef {Span & {kind: string, work?: Work, started: object, ended?: object}} Effect
 * @typedef {{edge: string, at: number, path: string, scope: string}} Travel
 */

import { tell } from "./beats.js";
import { Rounds, turnAt } from "./rounds.js";

export const within = (path, outer) => !outer || path === outer || path.startsWith(`${outer}/`);

/** The sub-workflow run that a path is in: the path up to its last "#in". */
export function scopeOf(path) {
  const at = `${path}/`.lastIndexOf("/#in/");
  return at < 0 ? "" : path.slice(0, at + "/#in".length);
}

/** The index of the last item for which `holds`, in a list where those come first; else -1. */
export function lastWhere(items, holds) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (holds(items[middle])) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

export class Run {
  events = [];
  /** For each event, the seconds that the run had worked. Time spent stopped or waiting is left out. */
  clock = [];
  /** @type {Work[]} */ works = [];
  /** @type {Effect[]} */ effects = [];
  /** @type {Travel[]} */ travels = [];
  /** @type {import("./beats.js").Beat[]} */ beats = [];
  /** When the run began, ended and resumed. */
  phases = [];
  parts = new Map();
  /** @type {Map<string, Rounds>} by scope */ simulations = new Map();
  /** Text that is still arriving, by its model call's path. */
  streams = new Map();
  #works = new Map();
  #effects = new Map();
  #entries = new Map();

  /** @param {Sheet[]} sheets */
  constructor(sheets) {
    this.sheets = sheets.map((sheet) => ({
      ...sheet,
      nodes: new Map(sheet.nodes),
      conditions: new Map(sheet.conditions),
    }));
  }

  get last() {
    return this.events.length - 1;
  }

  /** The run_ended event that counts at a moment, if the run is not under way then. */
  endingAt(moment) {
    const event = this.events[this.phases[lastWhere(this.phases, (at) => at <= moment)]];
    return event?.type === "run_ended" ? event : undefined;
  }

  /** The innermost work that a path lies in. */
  workAt(path) {
    for (let end = path.length; end > 0; end = path.lastIndexOf("/", end - 1)) {
      const work = this.#works.get(path.slice(0, end));
      if (work) return work;
    }
  }

  /** @returns {Sheet} */
  sheetAt(path) {
    const scope = scopeOf(path);
    if (!scope) return this.sheets[0];
    const owner = this.workAt(scope);
    return this.sheets[owner?.sheet.nodes.get(owner.node)?.inner] ?? this.sheets[0];
  }

  nameAt(path, node) {
    return this.sheetAt(path).nodes.get(node)?.name ?? node;
  }

  add(events) {
    for (const event of events) {
      const before = this.events.at(-1);
      if (before && event.seq <= before.seq) continue;
      const worked = before && event.type !== "run_resumed" ? Math.max(0, event.t - before.t) : 0;
      this.clock.push((this.clock.at(-1) ?? 0) + worked);
      this.events.push(event);
      tell(this, event, this.#fold(event, this.last));
    }
    this.beats.sort((a, b) => a.to - b.to || a.from - b.from);
  }

  stream({ path, kind, text }) {
    const stream = this.streams.get(path) ?? { text: "", thinking: "", draft: false };
    if (kind === "restart") return void this.streams.delete(path);
    stream[kind === "thinking" ? "thinking" : "text"] += text;
    stream.draft ||= kind === "draft";
    this.streams.set(path, stream);
  }

  /** @returns {Work | Effect | undefined} the span that the event begins or ends */
  #fold(event, at) {
    const { path } = event;
    switch (event.type) {
      case "run_started":
      case "run_resumed":
      case "run_ended":
        this.phases.push(at);
        if (event.type === "run_started") this.#leaveStart("", at);
        // Resumed with other rules, a simulation can end sooner than it had got before.
        if (event.status === "finished") this.simulations.get("")?.played.splice(event.rounds ?? Infinity);
        return;
      case "round":
        if (!this.simulations.has(scopeOf(path))) this.simulations.set(scopeOf(path), new Rounds());
        return this.simulations.get(scopeOf(path)).add(event, at);
      case "node_started":
        return this.#begin(event, at);
      case "node_finished":
      case "node_failed":
      case "node_skipped": {
        const open = this.#works.get(path);
        return Object.assign(open?.to === Infinity ? open : this.#begin(event, at), { to: at, ended: event });
      }
      case "handoff": {
        const work = this.workAt(path);
        if (work) work.handedAt = at;
        return this.#travel(event.edge, event.to, path, at);
      }
      case "fan_out":
        return Object.assign(this.workAt(path) ?? {}, { itemCount: event.count });
      case "routed":
        for (const arrow of event.arrows) if (arrow.fired) this.#travel(arrow.edge, arrow.to, path, at);
        return;
      case "effect_started":
        return this.#beginEffect(event, at);
      case "effect_finished":
      case "effect_failed": {
        const open = this.#effects.get(path);
        this.streams.delete(path);
        return Object.assign(open?.to === Infinity ? open : this.#beginEffect(event, at), {
          to: at,
          ended: event,
        });
      }
    }
  }

  #begin(event, at) {
    const { path, node } = event;
    const earlier = this.#works.get(path);
    if (earlier) earlier.to = Math.min(earlier.to, at);
    const scope = scopeOf(path);
    const parent = this.workAt(path.slice(0, Math.max(0, path.lastIndexOf("/"))));
    if (parent && parent.scope !== scope) parent.innerPath = scope;
    if (!this.#entries.has(scope)) this.#leaveStart(scope, at);
    if (event.via === "handoff" && parent) parent.handedAt = Math.min(parent.handedAt, at);
    if (event.edge && !earlier) this.#travel(event.edge, node, path, at);
    const sheet = this.sheetAt(path);
    const { name = node, kind = "agent" } = sheet.nodes.get(node) ?? {};
    const depth = (parent?.depth ?? 0) + (parent && event.via !== "handoff" ? 1 : 0);
    const edge = this.#entries.get(scope)?.get(node);
    if (edge && !earlier && turnAt(path) > 1) this.#travel(edge, node, path, at);
    const work = {
      path,
      node,
      name,
      kind,
      sheet,
      scope,
      parent,
      depth,
      edge,
      from: at,
      to: Infinity,
      handedAt: Infinity,
      started: event,
      effects: [],
    };
    this.works.push(work);
    this.#works.set(path, work);
    return work;
  }

  #beginEffect(event, at) {
    const cutOff = this.#effects.get(event.path);
    if (cutOff) cutOff.to = Math.min(cutOff.to, at);
    for (const id in event.parts) this.parts.set(id, event.parts[id]);
    const work = this.workAt(event.path);
    const effect = { path: event.path, kind: event.effect, work, from: at, to: Infinity, started: event };
    this.effects.push(effect);
    this.#effects.set(event.path, effect);
    work?.effects.push(effect);
    for (let outer = work; outer; outer = outer.parent)
      if (outer.kind === "workflow") (outer.innerEffects ??= []).push(effect);
    // An agent that handed off is back at work if its quality check sends the answer back.
    if (work && event.request?.purpose === "agent") work.handedAt = Infinity;
    return effect;
  }

  #leaveStart(scope, at) {
    this.#entries.set(scope, new Map());
    for (const [edge, node] of this.sheetAt(scope).starts) this.#travel(edge, node, scope, at);
  }

  #travel(edge, target, path, at) {
    const scope = scopeOf(path);
    this.travels.push({ edge, at, path, scope });
    this.#entries.get(scope)?.set(target, edge);
  }
}
