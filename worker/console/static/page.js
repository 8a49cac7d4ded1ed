// What every page does: send a form once, ask before a grave action, and keep itself up to date.
"use strict";

let leaving = false;

function post(address, fields = {}) {
  const csrf = document.querySelector("[name=csrf]").value;
  return fetch(address, { method: "POST", body: new URLSearchParams({ ...fields, csrf }) });
}

addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (leaving || (question && !confirm(question))) return event.preventDefault();
  leaving = true;
  document.body.setAttribute("aria-busy", "true");
  setTimeout(stay, 5000); // the browser's stop button ends a navigation without a word
});

function stay() {
  leaving = false;
  document.body.removeAttribute("aria-busy");
}

function inUse() {
  return leaving || !getSelection().isCollapsed || document.activeElement.matches(":focus-visible");
}

let shown = "";

async function refresh() {
  try {
    if (document.hidden || inUse()) return;
    const response = await fetch(location.href);
    if (response.redirected) return location.assign(response.url);
    const html = await response.text();
    if (!response.ok) throw new Error(response.statusText);
    document.body.classList.remove("stale");
    if (html === shown || inUse()) return;
    shown = html;
    document.body.replaceWith(new DOMParser().parseFromString(html, "text/html").body);
    dispatchEvent(new Event("shown"));
  } catch {
    document.body.classList.add("stale");
  } finally {
    scheduleRefresh();
  }
}

function scheduleRefresh() {
  const seconds = Number(document.body.dataset.refresh);
  if (seconds) setTimeout(refresh, 1000 * seconds);
}

addEventListener("pageshow", stay);
addEventListener("DOMContentLoaded", () => {
  dispatchEvent(new Event("shown"));
  scheduleRefresh();
});
