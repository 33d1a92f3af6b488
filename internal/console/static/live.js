// Keeps the #live part of a page current, by asking for the page again.
"use strict";

const intervalMs = 2000;
const timeoutMs = 5000;

async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(timeoutMs) });
  if (response.redirected) {
    location.reload(); // the session has ended
    return;
  }
  if (!response.ok) throw new Error(response.statusText);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("live");
  const shown = document.getElementById("live");
  if (fresh.isEqualNode(shown)) return;

  // Someone who moves by keyboard must not lose their place.
  const focused = shown.contains(document.activeElement) && document.activeElement;
  const scrolled = [...shown.querySelectorAll(".scroll")].map((table) => table.scrollLeft);
  shown.replaceWith(fresh);
  fresh.querySelectorAll(".scroll").forEach((table, i) => (table.scrollLeft = scrolled[i] ?? 0));
  if (focused) [...fresh.querySelectorAll("a, button")].find((control) => control.isEqualNode(focused))?.focus({ preventScroll: true });
}

async function keepCurrent() {
  if (!document.hidden) {
    document.getElementById("stale").hidden = await refresh().then(() => true, () => false);
  }
  setTimeout(keepCurrent, intervalMs);
}

if (document.getElementById("live")) setTimeout(keepCurrent, intervalMs);
