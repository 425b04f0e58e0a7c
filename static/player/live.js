// Follows a live run by polling with a cursor. A hidden or finished page holds no connection.

const BETWEEN_POLLS = 50;
const WHILE_WAITING = 2000;
const LONGEST_RETRY = 5000;
const ENDED = ["finished", "failed", "stopped"];

/** @param {import("./state.js").Player} player */
export function followLive(player) {
  let textCursor = 0;
  let current = null;

  async function poll(signal) {
    const url = new URL(player.data.live, location.href);
    url.searchParams.set("after", player.run.events.at(-1)?.seq ?? 0);
    url.searchParams.set("text", textCursor);
    const response = await fetch(url, { signal, cache: "no-store", redirect: "manual" });
    if ([0, 401, 403, 404, 410].includes(response.status)) return null;
    if (!response.ok) throw new Error(response.statusText);
    return response.json();
  }

  function say(message) {
    player.offline = message;
    player.changed();
  }

  async function follow(signal) {
    let failures = 0;
    while (!signal.aborted && player.root.isConnected) {
      const news = await poll(signal).catch(() => undefined);
      if (signal.aborted) return;
      if (news === null) return say("This run can no longer be followed. Reload the page.");
      failures = news ? 0 : failures + 1;
      say(failures > 1 ? "No connection to the server. Trying again…" : "");
      if (news) {
        textCursor = news.text ?? textCursor;
        player.receive(news.events, news.status, news.texts);
        if (ENDED.includes(news.status) && !news.events.length) return;
      }
      const idle = news?.status === "waiting" && !news.events.length;
      const pause = idle ? WHILE_WAITING : Math.min(LONGEST_RETRY, BETWEEN_POLLS * 3 ** failures);
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
  }

  function restart() {
    current?.abort();
    current = new AbortController();
    if (!document.hidden) follow(current.signal);
  }

  const unlessEnded = () => ENDED.includes(player.status) || restart();
  document.addEventListener("visibilitychange", unlessEnded);
  document.addEventListener("player:refresh", restart);
  addEventListener("pagehide", () => current?.abort());
  addEventListener("pageshow", (event) => event.persisted && unlessEnded());
  unlessEnded();
}
