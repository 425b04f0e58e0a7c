// Sends commands one at a time, in order. Edits are kept in the browser until the server has them.

const TYPING_INTERVAL_MS = 350;
const RETRY_MS = 1500;
const READ_ONLY = ["look", "choose", "copy"];

/** @typedef {{command: object, key?: string, sent?: boolean, settle: (answer: object) => void}} Entry */

/**
 * @param {string} url
 * @param {{context: () => object, onAnswer: Function, onStatus: (status: string) => void}} hooks
 */
export function createOutbox(url, { context, onAnswer, onStatus }) {
  const tab = crypto.getRandomValues(new Uint32Array(2)).join("-");
  const prefix = `unsaved ${url} `;
  /** @type {Entry[]} */
  const queue = [];
  /** Typing that the server refused, by field. */
  const held = new Map();
  let [working, away, lastTyped, count, wake] = [false, false, 0, 0, () => {}];
  let drained = Promise.resolve();

  const edits = () => queue.filter(({ command }) => !READ_ONLY.includes(command.op));
  const latestTyping = () => new Map(queue.filter(({ key }) => key).map(({ key, command }) => [key, command]));
  const pause = (ms) => new Promise((resolve) => setTimeout((wake = resolve), ms));

  function report() {
    const typing = [...new Map([...held, ...latestTyping()]).values()];
    try {
      if (typing.length) localStorage.setItem(prefix + tab, JSON.stringify(typing));
      else localStorage.removeItem(prefix + tab);
    } catch {
      // Storage is full. The page still holds the text, and warns before it is left.
    }
    onStatus(away ? "away" : edits().length ? "saving" : held.size ? "refused" : "saved");
  }

  function post(message, keepalive = false) {
    const token = JSON.parse(document.body.getAttribute("hx-headers"));
    const body = JSON.stringify(message, (_, value) => (typeof value === "string" ? wellFormed(value) : value));
    return fetch(url, { method: "POST", headers: { ...token, "Content-Type": "application/json" }, body, keepalive });
  }

  async function exchange(entry) {
    const sentWith = context();
    const response = await post({ ...sentWith, ...entry.command }).catch(() => null);
    const gone = !response || response.status > 501 || response.status === 401;
    const text = gone ? null : await response.text().catch(() => null);
    if (text === null) return null;
    return { ...(response.ok ? JSON.parse(text) : { refused: text }), sentWith };
  }

  async function work() {
    working = true;
    while (queue.length) {
      const entry = queue[0];
      const early = lastTyped + TYPING_INTERVAL_MS - Date.now();
      if (entry.key && queue.length === 1 && early > 0) await pause(early);
      if (entry.key) lastTyped = Date.now();
      entry.sent = true;
      const answer = await exchange(entry);
      away = !answer;
      if (away) {
        entry.sent = false;
        report();
        await pause(RETRY_MS);
        continue;
      }
      queue.shift();
      if (entry.key && answer.refused) held.set(entry.key, entry.command);
      else held.delete(entry.key);
      try {
        onAnswer(answer, entry);
      } catch (error) {
        reportError(error);
      }
      entry.settle(answer);
      report();
    }
    working = false;
  }

  /** Queues a command. Of those with one `key`, only the latest that is still waiting is sent. */
  function send(command, key) {
    return new Promise((settle) => {
      const entry = { command: { tab, id: String(++count).padStart(9, "0"), ...command }, key, settle };
      const last = queue.at(-1);
      if (key && last?.key === key && !last.sent) Object.assign(last, entry);
      else queue.push(entry);
      report();
      if (!working) drained = work();
      else if (!key) wake();
    });
  }

  addEventListener("pagehide", () => {
    for (const command of latestTyping().values()) post(command, true).catch(() => {});
  });
  addEventListener("beforeunload", (event) => away && edits().length && event.preventDefault());

  return {
    send,
    isWaiting: (key) => queue.some((entry) => entry.key === key),
    get isAdding() {
      return queue.some(({ command }) => ["add", "add_connected", "insert"].includes(command.op));
    },
    get isBusy() {
      return edits().length > 0 && !away;
    },
    /** Resolves when everything so far has been answered. */
    flush() {
      wake();
      return drained;
    },
    release(key) {
      held.delete(key);
      report();
    },
    /** Sends what an earlier visit typed but could not save. */
    recover() {
      for (const name of Object.keys(localStorage).filter((name) => name.startsWith(prefix))) {
        const commands = JSON.parse(localStorage.getItem(name));
        localStorage.removeItem(name);
        commands.forEach((command) => send(command, `${command.tab} ${command.id}`));
      }
    },
  };
}

function wellFormed(text) {
  return text.toWellFormed().replaceAll("\0", "");
}
