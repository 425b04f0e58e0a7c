// The box in which a chat's messages are written.
const message = document.querySelector(".composer textarea");

// An unsent message outlasts a reload, or a detour to add a model.
const draft = `chat ${location.pathname}`;
if (message) message.value ||= sessionStorage[draft] ?? "";
message?.addEventListener("input", () => (sessionStorage[draft] = message.value));
document.querySelector(".chat-start")?.addEventListener("submit", () => sessionStorage.removeItem(draft));

message?.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  message.closest(".composer").querySelector("button").click();
});

document.querySelector(".chat-foot")?.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (detail.successful && message.value === detail.requestConfig.parameters.input) message.value = sessionStorage[draft] = "";
});
