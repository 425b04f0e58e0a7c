// Keeps the list's search and status in the address, so that coming back from a run finds them again.
document.querySelector(".run-filters").addEventListener("htmx:afterRequest", ({ detail }) => {
  if (detail.successful) history.replaceState(null, "", detail.xhr.responseURL);
});
