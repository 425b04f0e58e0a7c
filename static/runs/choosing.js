// Keeps the two runs that are ticked for comparing, through searches, refreshes and other pages of the list.
const form = document.getElementById("compare");
const key = `compare ${location.pathname}`;
const from = new URLSearchParams(location.search).get("with");
/** @type {string[]} */
let chosen = from ? [from] : JSON.parse(sessionStorage[key] ?? "[]");

function show() {
  sessionStorage[key] = JSON.stringify(chosen);
  for (const box of document.querySelectorAll(".run-list .tick")) box.checked = chosen.includes(box.value);
  form.querySelectorAll("[name=run]").forEach((field, place) => (field.value = chosen[place] ?? ""));
  form.hidden = !chosen.length;
  form.querySelector("p").textContent = chosen.length < 2 ? "Tick one more run to compare." : "Two runs are ticked.";
  form.querySelector(".primary").disabled = chosen.length < 2;
}

function choose(ids) {
  chosen = ids.slice(-2);
  show();
}

const without = (id) => chosen.filter((other) => other !== id);

document.addEventListener("change", ({ target }) => {
  if (target.matches(".tick")) choose([...without(target.value), ...(target.checked ? [target.value] : [])]);
});
document.addEventListener("htmx:beforeRequest", ({ target }) => {
  if (target.name === "in_list") choose(without(target.closest("li").querySelector(".tick").value));
});
document.addEventListener("htmx:afterSwap", show);
form.addEventListener("reset", () => choose([]));
form.addEventListener("submit", () => sessionStorage.removeItem(key));
if (from) history.replaceState(null, "", location.pathname);
show();
