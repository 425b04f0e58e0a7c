// Turns the player's "Rerun from here" and "Change this answer" into requests.
const holder = document.querySelector("[data-rerun]");

holder.addEventListener("player:rerun", ({ detail: { path, change } }) => {
  htmx.ajax(change ? "GET" : "POST", holder.dataset.rerun, { source: holder, target: "#dialog", values: { path } });
});

// After Stop or an answer, the player need not wait for its next poll.
document.addEventListener("run:changed", () => document.dispatchEvent(new Event("player:refresh")));
