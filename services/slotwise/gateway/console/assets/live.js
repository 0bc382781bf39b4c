// Keeps the page current by asking for it again. Any gateway can answer, as none keeps state.
import { Refusal } from "./api.js";
import { morph } from "./morph.js";

const POLL_MS = 2000;
const TIMEOUT_MS = 20000;
const POINTER_REST_MS = 2500;
const PAUSED_KEY = "slotwise.paused";

const state = document.getElementById("live-state");
const toggle = document.getElementById("live-toggle");
let etag = `"${document.querySelector('meta[name="version"]').content}"`;
let latest = 0;
let underWay = 0;
let aimedAt = -Infinity;

const isPaused = () => sessionStorage.getItem(PAUSED_KEY) === "yes";

// A row must not slide away between a person's aim and their click, nor change behind a dialog.
function mustHoldStill() {
  return (
    document.querySelector('dialog[open], [aria-busy="true"]') ||
    (matchMedia("(hover)").matches && document.querySelector("[data-steady] button:hover")) ||
    performance.now() - aimedAt < POINTER_REST_MS ||
    !document.getSelection().isCollapsed
  );
}

function show(name, text) {
  if (!state) return;
  state.dataset.state = name;
  state.textContent = text;
  toggle.textContent = isPaused() ? "Resume" : "Pause";
}

function warn(id) {
  for (const warning of document.querySelectorAll("#trouble > *")) {
    warning.hidden = warning.id !== id;
  }
  if (id) show("off", "Not live");
}

/** `asked` is for after a person's own action, when the page must change even under their hands. */
export async function refresh({ asked = false } = {}) {
  // Only the latest request counts, and a poll must not overtake one that was asked for.
  if (underWay > 0 && !asked) return;
  underWay++;
  try {
    await catchUp(asked);
  } finally {
    underWay--;
  }
}

async function request(known) {
  const headers = { "Slotwise-Poll": "1", ...(known && { "If-None-Match": known }) };
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const response = await fetch(location.href, { headers, signal, cache: "no-store" });
    return [response, await response.text()];
  } catch {
    return [];
  }
}

const parse = (text) => new DOMParser().parseFromString(text, "text/html");

/** This page as the server would show it now. */
export async function fetchPage() {
  const [response, text] = await request();
  if (response?.ok) return parse(text);
  const causes = {
    401: "You have been signed out. Sign in again in another tab, then try again.",
    404: "What this page shows has been removed since you opened it, so nothing was saved.",
  };
  throw new Refusal(causes[response?.status] ?? "Slotwise did not answer, so nothing was saved.");
}

async function catchUp(asked) {
  const turn = ++latest;
  const [response, text] = await request(!asked && !document.querySelector("[data-gone]") && etag);
  if (!response) return warn("trouble-offline");
  if (turn !== latest) return;
  if (response.status === 401) return warn("trouble-signed-out");
  if (response.status === 403 || response.status === 404) return warn("trouble-gone");
  if (!response.ok && response.status !== 304) return warn("trouble-offline");
  warn(null);
  if (isPaused()) show("off", "Paused");
  else show("live", "Live");
  if (response.status === 304) return;
  if (!asked && isPaused()) return;
  if (!asked && mustHoldStill()) return show("off", "Updates waiting");

  const fresh = parse(text);
  for (const region of document.querySelectorAll("[data-region]")) {
    const twin = fresh.getElementById(region.id);
    if (twin) morph(region, twin, !asked);
  }
  etag = response.headers.get("ETag");
}

async function poll() {
  const began = performance.now();
  const busy = document.querySelector('[aria-busy="true"]');
  try {
    if (!document.hidden && !isPaused() && !busy) await refresh();
  } finally {
    // A slow server is asked less often.
    setTimeout(poll, Math.max(POLL_MS, Math.min(5 * (performance.now() - began), TIMEOUT_MS)));
  }
}

export function goLive() {
  if (!state) return;
  if (isPaused()) show("off", "Paused");
  toggle.addEventListener("click", () => {
    sessionStorage.setItem(PAUSED_KEY, isPaused() ? "no" : "yes");
    if (isPaused()) show("off", "Paused");
    else refresh();
  });
  document.addEventListener("pointermove", (event) => {
    if (event.target.closest?.("[data-steady]")) aimedAt = performance.now();
  });
  setTimeout(poll, POLL_MS);
}
