// Streams the turn that is being answered. The finished answer always comes from the server, after its checks.
import "./composer.js";

const names = JSON.parse(document.getElementById("names").textContent);
const scroller = document.querySelector(".chat-scroll");
const UNDER_WAY = ["queued", "running", "waiting"];
// What a called agent, one item of many or a sub-workflow writes is not said to the person.
const AMONG_AGENTS = /\/#(call|item|in\/)/;
const followed = new Set();

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
const stage = (status) => (status === "queued" ? "running" : status);

/** Makes a change, and stays at the bottom if the reader was there. @param {() => unknown} change */
async function keepingUp(change) {
  const atBottom = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 80;
  await change();
  if (atBottom) scroller.scrollTop = scroller.scrollHeight;
}

/** @param {HTMLElement} turn @param {{node: string, kind: string, text: string}} stream */
function show(turn, { node, kind, text }) {
  const name = names[node] ?? node;
  const doing = { text: "is writing…", draft: "is writing a draft, which is not checked yet…" }[kind] ?? "is working…";
  const place = turn.querySelector("[data-streaming]");
  if (!place) return;
  turn.querySelector("[data-activity]").textContent = `${name} ${doing}`;
  place.classList.toggle("draft", kind === "draft");
  place.textContent = text;
}

/** Polls one turn until it ends. @param {string} id */
async function follow(id) {
  const streams = new Map();
  let after = 0;
  let cursor = "";
  for (let turn; UNDER_WAY.includes((turn = document.getElementById(id))?.dataset.status); ) {
    const response = await fetch(`${turn.dataset.live}?after=${after}&text=${cursor}`).catch(() => null);
    if (response?.status === 404) return turn.remove();
    const news = response?.ok && (await response.json().catch(() => null));
    if (!news) {
      await pause(1000);
      continue;
    }
    after = news.events.at(-1)?.seq ?? after;
    cursor = news.text;
    for (const { type, path, node } of news.events) {
      if (type === "effect_started" && !streams.has(path)) streams.set(path, { node, text: "" });
    }
    for (const { path, node, kind, text } of news.texts) {
      if (kind === "restart") streams.set(path, { node, text: "" });
      else if (kind !== "thinking" && !AMONG_AGENTS.test(path)) streams.set(path, { node, kind, text: (streams.get(path)?.text ?? "") + text });
    }
    for (const { type, path } of news.events) if (type === "effect_finished" || type === "effect_failed") streams.delete(path);
    if (stage(news.status) !== stage(turn.dataset.status) || news.events.some(({ effect }) => effect === "person")) {
      await keepingUp(() => htmx.ajax("GET", turn.dataset.self, { target: turn, swap: "outerHTML" })).catch(() => pause(1000));
    }
    const [oldest] = streams.values();
    if (oldest) keepingUp(() => show(document.getElementById(id), oldest));
  }
}

function followAll() {
  for (const { id } of document.querySelectorAll(".turn")) {
    if (!followed.has(id)) follow(id);
    followed.add(id);
  }
  scroller.scrollTop = scroller.scrollHeight;
}

document.querySelector(".chat-foot")?.addEventListener("htmx:afterRequest", ({ detail }) => detail.successful && followAll());

if (scroller) followAll();
