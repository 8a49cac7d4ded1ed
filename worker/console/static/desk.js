// The desk's keyboard, its search among the departments, and its hold on the message.
// Letters always search and only digits act, so pinyin typed in the wrong place can close nothing.
"use strict";

const IDLE_MS = 10 * 60 * 1000;
const GLANCE_MS = 250;
let lastActive = Date.now();
let matches = [];

function point(index) {
  document.querySelector(".pointed")?.classList.remove("pointed");
  matches[index]?.classList.add("pointed");
  matches[index]?.scrollIntoView({ block: "nearest" });
}

// 0 for a whole spelling, 1 for its start, 2 for a part, 3 for the name's characters in order (住建 in 住房建设).
function rank(button, sought) {
  const spellings = [button.value.toLowerCase().replace(/\s/g, ""), ...button.dataset.spellings.split(" ")];
  let at = -1;
  const tests = [
    spellings.includes(sought),
    spellings.some((each) => each.startsWith(sought)),
    spellings.some((each) => each.includes(sought)),
    [...sought].every((character) => (at = spellings[0].indexOf(character, at + 1)) >= 0),
  ];
  return tests.indexOf(true);
}

function filter(typed) {
  const sought = typed.normalize("NFKC").toLowerCase().replace(/[\s']/g, ""); // an input method writes jiao'tong
  const ranked = [...document.querySelectorAll("#departments button")].map((button) => {
    const place = sought ? rank(button, sought) : 0;
    button.hidden = place < 0;
    button.style.order = place;
    return [place, button];
  });
  matches = ranked.filter(([place]) => place >= 0).sort((a, b) => a[0] - b[0]).map(([, button]) => button);
  document.querySelector("#no-match").hidden = matches.length > 0;
  point(sought ? 0 : -1);
}

function searchKey(event, search) {
  const index = matches.indexOf(document.querySelector(".pointed"));
  if (event.key === "Enter") {
    if (!event.repeat) matches[index]?.click();
  } else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
    point(Math.max(0, Math.min(matches.length - 1, index + (event.key === "ArrowDown" ? 1 : -1))));
  } else if (event.key === "Escape") {
    filter((search.value = ""));
    search.blur();
  } else {
    return;
  }
  event.preventDefault();
}

addEventListener("keydown", (event) => {
  if (!document.querySelector(".desk") || event.isComposing || event.keyCode === 229) return;
  const search = document.querySelector("#search");
  if (event.target === search) return searchKey(event, search);
  const command = event.ctrlKey || event.metaKey;
  const key = command && event.key === "z" ? "-" : command || event.altKey ? "" : event.key;
  const button = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key);
  if (button) {
    event.preventDefault();
    if (!event.repeat) button.click(); // a key held down must not settle messages that nobody has read
  } else if (search && /^[\p{L}/]$/u.test(key)) {
    if (key === "/") event.preventDefault();
    search.focus();
  }
});

for (const name of ["input", "focusin"]) {
  addEventListener(name, ({ target }) => target.id === "search" && filter(target.value));
}
for (const name of ["keydown", "pointermove", "scroll"]) {
  addEventListener(name, () => (lastActive = Date.now()), { passive: true });
}

// The second half of a double press or click would land on the next message.
addEventListener("click", (event) => event.target.closest(".choices:not([data-ready])") && event.preventDefault());

addEventListener("shown", () => {
  setTimeout(() => document.querySelector(".choices")?.toggleAttribute("data-ready", true), GLANCE_MS);
  const held = document.querySelector("[data-hold]")?.dataset;
  if (!held) return;
  setInterval(async () => {
    if (leaving || document.hidden || Date.now() - lastActive > IDLE_MS) return;
    const response = await post(held.hold).catch(() => null);
    if (response && !leaving) document.querySelector("#hold-lost").hidden = response.status !== 409;
  }, (1000 * held.seconds) / 4);
});
