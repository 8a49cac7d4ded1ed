// Marks the phrases that speak for the model's label. It only splits text nodes, so words never become markup.
"use strict";

function mark(element, phrases) {
  const longestFirst = [...phrases].sort((a, b) => b.length - a.length);
  const escaped = longestFirst.map((phrase) => phrase.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const pieces = element.textContent.split(new RegExp(`(${escaped.join("|")})`));
  element.replaceChildren(
    ...pieces.map((piece, index) =>
      index % 2 ? Object.assign(document.createElement("mark"), { textContent: piece }) : piece,
    ),
  );
}

addEventListener("shown", async () => {
  const words = document.querySelector(".words");
  if (!words?.dataset.label) return;
  const parts = [...words.querySelectorAll("[data-part]")];
  let phrases = [...words.querySelectorAll("data")].map((each) => each.value);
  if (!phrases.length) {
    const fields = Object.fromEntries(parts.map((part) => [part.dataset.part, part.textContent]));
    const response = await post(words.dataset.ask, { ...fields, label: words.dataset.label }).catch(() => null);
    phrases = response?.ok ? await response.json() : [];
  }
  if (phrases.length) parts.forEach((part) => mark(part, phrases));
});
