// Where the player is: the moment, the part of the run that is open, and whether it plays.

import { turnAt } from "./rounds.js";
import { lastWhere, Run, scopeOf, within } from "./run.js";

const LONGEST_WAIT = 4;
const LONGEST_DWELL = 0.7;
const ALL_DWELLS = 30;

/** Dispatches "change" at most once a frame. */
export class Player extends EventTarget {
  /** The index of the last event that has happened, and how far it is from there to the next. */
  moment = -1;
  fraction = 0;
  /** The path of the item, pass, attempt or sub-workflow that is open. */
  focus = "";
  /** The id of the node or arrow that was clicked. */
  selected = null;
  playing = false;
  speed = 1;
  /** Whether the moment keeps up with a live run. */
  following = true;
  /** Counts changes to `part`, so that views know when to rebuild. */
  version = 0;
  offline = "";
  #leftAt = new Map();
  #frame = 0;
  #heardAt = 0;
  #dwell = 0;
  #lastTick = 0;

  constructor(root, data) {
    super();
    Object.assign(this, { root, data, status: data.status, run: new Run(data.sheets) });
    this.receive(data.events, data.status);
    this.#heardAt -= 1000 * data.age;
  }

  get live() {
    return Boolean(this.data.live) && ["queued", "running"].includes(this.status);
  }

  /** Seconds on the run's clock: now, and at the end. */
  get time() {
    const { clock } = this.run;
    if (this.moment >= this.run.last) return this.endTime;
    return clock[this.moment] + this.fraction * (clock[this.moment + 1] - clock[this.moment]);
  }

  get endTime() {
    const underWay = this.live && this.run.events.length && !this.run.endingAt(Infinity);
    return (this.run.clock.at(-1) ?? 0) + (underWay ? (performance.now() - this.#heardAt) / 1000 : 0);
  }

  /** The index of the current beat: the one under way, or else the last that has happened. */
  get step() {
    const { beats } = this.part;
    const done = lastWhere(beats, (beat) => beat.to <= this.moment);
    const justNow = beats[done]?.to === this.moment && !this.fraction && !(this.live && this.following);
    return !justNow && beats[done + 1]?.from <= this.moment ? done + 1 : Math.max(done, 0);
  }

  receive(events, status, texts = []) {
    for (const text of texts) this.run.stream(text);
    if (events.length || !this.part) {
      this.run.add(events);
      this.#heardAt = performance.now();
      this.#select();
      if (this.following) this.moment = this.part.last;
    }
    if (status !== this.status) {
      this.status = status;
      this.root.dispatchEvent(new CustomEvent("player:status", { bubbles: true, detail: { status } }));
    }
    this.changed();
  }

  /** Narrows the run to what lies in the open path. */
  #select() {
    const { run, focus } = this;
    const inside = (items) => (focus ? items.filter((item) => this.inPart(item)) : items);
    const [beats, works] = [inside(run.beats), inside(run.works)];
    const owner = focus && !focus.endsWith("/#in") && run.workAt(focus);
    if (owner && !works.includes(owner)) works.unshift(owner);
    const holds = (event) => !focus || within(event.path ?? "", focus);
    const [first, last] = [run.events.findIndex(holds), run.events.findLastIndex(holds)];
    this.part = {
      beats,
      works,
      effects: inside(run.effects),
      travels: inside(run.travels),
      first,
      last,
      scope: scopeOf(focus),
      sheet: run.sheetAt(focus),
    };
    this.stops = new Set(beats.map((beat) => beat.to));
    this.version += 1;
  }

  inPart(span) {
    return within(span.path, this.focus);
  }

  /** Going back out returns to the moment at which that part was left. */
  open(path) {
    const back = within(this.focus, path) ? this.#leftAt.get(path) : undefined;
    this.#leftAt.set(this.focus, this.following ? Infinity : this.moment);
    this.focus = this.run.events.some((event) => within(event.path ?? "", path)) ? path : "";
    this.selected = null;
    this.#select();
    this.seek(back ?? (this.moment < this.part.first ? Infinity : this.moment));
  }

  /** Shows another drawing, where there is no run to open it by. */
  browse(sheet) {
    this.part.sheet = sheet;
    this.selected = null;
    this.changed();
  }

  seek(moment, fraction = 0) {
    this.moment = Math.max(this.part.first, Math.min(this.part.last, moment));
    this.fraction = this.moment === moment && moment < this.part.last ? fraction : 0;
    this.following = this.moment === this.part.last;
    this.playing = false;
    this.changed();
  }

  seekTime(seconds) {
    const { clock } = this.run;
    const moment = lastWhere(clock, (time) => time <= seconds);
    this.seek(moment, (seconds - clock[moment]) / (clock[moment + 1] - clock[moment]) || 0);
  }

  /** @param {1 | -1} direction */
  stepBy(direction) {
    const { beats } = this.part;
    const before = direction > 0 || this.fraction ? this.moment : this.moment - 1;
    const index = lastWhere(beats, (beat) => beat.to <= before) + (direction > 0 ? 1 : 0);
    this.seek(beats[index]?.to ?? direction * Infinity);
  }

  toggle() {
    if (this.playing || this.part.first === this.part.last) return this.seek(this.moment, this.fraction);
    if (this.moment >= this.part.last) this.seek(0);
    this.playing = true;
    this.#dwell = this.fraction ? 0 : LONGEST_DWELL / 2;
    this.#lastTick = performance.now();
    this.changed();
  }

  /** Plays at the run's own pace, but cuts long waits short and lingers on each beat. */
  #advance(seconds) {
    const { clock, events } = this.run;
    const dwell = Math.min(LONGEST_DWELL, ALL_DWELLS / this.part.beats.length);
    while (this.moment < this.part.last) {
      const lingered = Math.min(seconds, this.#dwell);
      this.#dwell -= lingered;
      seconds -= lingered;
      if (seconds <= 0) return;
      // Even an instant reply or move takes long enough to be seen arriving.
      const { type, path } = events[this.moment + 1];
      const shortest = type === "effect_finished" || (type === "node_finished" && turnAt(path)) ? dwell : 0;
      const wait = Math.max(shortest, Math.min(LONGEST_WAIT, clock[this.moment + 1] - clock[this.moment]));
      const left = wait * (1 - this.fraction);
      if (seconds < left) return void (this.fraction += seconds / wait);
      seconds -= left;
      this.moment += 1;
      this.fraction = 0;
      if (this.stops.has(this.moment)) this.#dwell = dwell;
    }
    this.playing = false;
    this.following = true;
  }

  changed() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      const now = performance.now();
      if (this.playing) this.#advance(Math.min(0.25, (now - this.#lastTick) / 1000) * this.speed);
      this.#lastTick = now;
      this.dispatchEvent(new Event("change"));
      if (this.playing) this.changed();
    });
  }
}
