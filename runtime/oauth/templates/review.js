// Comfort for the review form, which works without it.

/// <reference lib="dom" />

for (const button of document.querySelectorAll("button.peek")) {
  const input = button.previousElementSibling;
  if (!(input instanceof HTMLInputElement)) continue;
  button.removeAttribute("hidden");
  button.addEventListener("click", () => {
    input.type = input.type === "password" ? "text" : "password";
    button.setAttribute("aria-pressed", String(input.type === "text"));
  });
}

const form = document.querySelector("form");
if (form) {
  // The answer to a second press would replace that to the first.
  let isSent = false;
  form.addEventListener("submit", (event) => {
    if (isSent) event.preventDefault();
    isSent = true;
  });
  // A reload then starts afresh, in place of repeating a sign-in that has finished.
  history.replaceState(null, "", form.action);
}
