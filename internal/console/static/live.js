// Keeps the #live part of a page and the status current, by asking for the page again.
"use strict";

const intervalMs = 2000;
const timeoutMs = 5000;

// A click is a press and a release on one element, so nothing may move between the two.
let pressed = false;
for (const type of ["pointerdown", "keydown"]) addEventListener(type, () => (pressed = true), true);
for (const type of ["pointerup", "pointercancel", "keyup", "contextmenu"]) addEventListener(type, () => setTimeout(() => (pressed = false)), true);
addEventListener("blur", () => (pressed = false));

// update replaces only what differs, which keeps the focus, a selection and a scrolled table.
function update(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  const [old, current] = [[...shown.childNodes], [...fresh.childNodes]];
  if (old.length === current.length && shown.cloneNode().isEqualNode(fresh.cloneNode())) {
    old.forEach((child, i) => update(child, current[i]));
  } else {
    shown.replaceWith(fresh);
  }
}

async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(timeoutMs) });
  if (response.redirected) {
    location.reload(); // the session has ended
    return;
  }
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!pressed) for (const id of ["status", "live"]) update(document.getElementById(id), fresh.getElementById(id));
}

// A page that shows a refusal may be the answer to a form, whose address cannot be asked for again.
const isLive = () => document.querySelector("#live:not([data-settled])") && !document.getElementById("refusal");

async function keepCurrent() {
  if (!isLive()) return;
  if (!document.hidden) {
    const current = await refresh().then(() => true, () => false);
    if (!pressed) document.getElementById("stale").hidden = current;
  }
  setTimeout(keepCurrent, intervalMs);
}

setTimeout(keepCurrent, intervalMs);
