// Sends forms to the API. A form says what it does:
//
//   data-event="TYPE"         posts that event to the list, once its effects have been agreed to
//   data-call="METHOD PATH"   calls that route; {name} in the path takes that field
//   data-previews             the route takes ?preview=true, and does no harm twice
//   data-only-new             has a PUT refused if the thing exists
//   data-done="TEXT"          is announced on success; {name} takes that member of the answer
//   data-next="URL"           is opened on success, in place of refreshing this page
//   data-shows="ID"           has its [data-member] parts filled from the answer; [data-dates] spells dates
//   data-about="CASE"         the event's own case, if it has no `case_id`
//   data-shown="[CASE]"       cases whose loss of a place the page has shown already
//   data-offers="N"           how many offers an approval should make
//   data-reinstates           offers to bring back a closed case that has the same id
//   data-current              its hidden values are taken from the page as it is when sent
import { NoReply, Refusal, WentBack, call, insist } from "./api.js";
import { announce, button, sentence } from "./dom.js";
import { sendEvent } from "./events.js";
import { clearFaults, read, showFaults } from "./fields.js";
import { refresh } from "./live.js";
import { confirmAffected } from "./preview.js";
import { askIfClosed } from "./reinstate.js";
import { report } from "./report.js";
import { catchUpForm } from "./stale.js";

const FLASH_KEY = "slotwise.confirmation";
const UNDOABLE = document.body.dataset.undoable.split(" ");
// Forms that were sent, until the page shows what came of it.
const unsettled = new WeakSet();

const fill = (text, values, escape = String) =>
  text.replace(/\{(\w+)\}/g, (all, name) => (name in values ? escape(values[name]) : all));

function requestFor(plan, values) {
  const [method, path] = plan.call.split(" ");
  const data = { ...values };
  for (const [, name] of path.matchAll(/\{(\w+)\}/g)) delete data[name];
  const body = method === "GET" || method === "DELETE" ? undefined : data;
  return [method, fill(path, values, encodeURIComponent), body];
}

async function callRoute(plan, current) {
  if (!("previews" in plan)) {
    const headers = "onlyNew" in plan ? { "If-None-Match": "*" } : {};
    return call(...requestFor(plan, plan.data), headers);
  }
  const affected = await confirmAffected(async () => {
    const [method, url, body] = requestFor(plan, await current());
    const { results, affected } = await call(method, `${url}?preview=true`, body);
    if (results[0].status === "rejected") throw new Refusal(results[0].reason);
    return affected;
  });
  return { ...(await insist(...requestFor(plan, plan.data))), affected };
}

// `plan.data` is what is sent. A plan that comes with it is a repeat, and leaves the form unread.
async function send(form, plan) {
  const kept = [];
  let isSettled = Boolean(plan.data);
  plan.data ??= read(form, plan.button);
  if ("reinstates" in plan) plan.known ??= await askIfClosed(plan.data.case_id);
  if (plan.known === "reinstate") {
    const data = { case_id: plan.data.case_id };
    Object.assign(plan, { event: "case.reinstated", done: "The case is reinstated.", data });
    isSettled = true;
  }
  const current = async () => {
    if (isSettled) return plan.data;
    const news = await catchUpForm(form);
    kept.push(...(news ?? []));
    if (news) plan.data = read(form, plan.button);
    return plan.data;
  };
  if (!plan.event) {
    const answer = { ...plan.data, ...(await callRoute(plan, current)) };
    return { ...answer, kept, done: plan.done && fill(plan.done, answer) };
  }
  const about = plan.about ?? plan.data.case_id;
  const sent = await sendEvent(plan.event, current, { about, shown: JSON.parse(plan.shown ?? "[]") });
  // A first listing replaced nothing, so there is nothing to put back.
  const isFirst = "reinstates" in plan && !plan.known;
  const undo = UNDOABLE.includes(plan.event) && !isFirst && { event_id: sent.id, about };
  return { ...plan.data, done: plan.done, ...sent, kept, about, undo };
}

function tellOfFailure(form, error, again) {
  if (form.checkVisibility() && form.querySelector(".field, p")) return showFaults(form, error);
  const isUnknown = error instanceof NoReply;
  const actions = isUnknown && again ? [button("Send it again", again)] : [];
  const text = `${isUnknown ? error.title : "Not done"}. ${sentence(error.message)}`;
  announce(text, { refused: true, actions });
}

/** Run `work` once at a time, and show any refusal in the form. Returns whether it succeeded. */
export async function attempt(form, work, again) {
  if (form.getAttribute("aria-busy") === "true") return false;
  form.setAttribute("aria-busy", "true");
  clearFaults(form);
  try {
    await work();
    return true;
  } catch (error) {
    if (error instanceof Refusal) tellOfFailure(form, error, again);
    else if (!(error instanceof WentBack)) throw error;
    else if (!form.closest("dialog")) announce("Nothing was changed.");
    return false;
  } finally {
    form.removeAttribute("aria-busy");
  }
}

// The focus goes to the next row's link, not its button: one key too many must answer for nobody.
async function refreshFrom(form) {
  const rows = () => [...document.querySelectorAll("main [data-row]")];
  // A dialog that has closed has given the focus back to the button that opened it.
  const origin = form.closest("dialog") ? document.activeElement : form;
  const index = rows().indexOf(origin.closest("[data-row]"));
  const section = origin.closest("section[tabindex]");
  await refresh({ asked: true });
  if (document.activeElement !== document.body) return;
  const row = index < 0 ? null : (rows()[index] ?? rows().at(-1));
  const next = row?.querySelector("a") ?? (section?.isConnected ? section : null);
  (next ?? document.querySelector("h1")).focus({ preventScroll: !next });
}

// An ISO date that is not part of an id.
const LONE_DATE = /(?<![\w/-])\d{4}-\d\d-\d\d(?![\w/-])/g;

function spelt(iso) {
  const style = { weekday: "short", day: "numeric", month: "short", year: "numeric", timeZone: "UTC" };
  return isNaN(new Date(iso)) ? iso : new Date(iso).toLocaleDateString("en-GB", style).replace(",", "");
}

function display(box, answer) {
  for (const part of box.querySelectorAll("[data-member]")) {
    const text = answer[part.dataset.member] ?? "";
    part[part.matches("input") ? "value" : "textContent"] =
      "dates" in part.dataset ? text.replace(LONE_DATE, spelt) : text;
  }
  if (box instanceof HTMLDialogElement) box.showModal();
  else box.hidden = false;
}

// The confirmation goes at once, so that a second click cannot send the same again.
function fromConfirmation(form, plan) {
  return () => {
    document.getElementById("toast").replaceChildren();
    once(form, { ...plan });
  };
}

function confirmDone({ text, link, undo }) {
  const actions = link ? [link] : [];
  if (undo) {
    const { event_id, about } = undo;
    const plan = { event: "event.undone", done: "Undone.", about, data: { event_id } };
    const click = fromConfirmation(document.createElement("form"), plan);
    actions.unshift(button("Undo", click, { accesskey: "z" }));
  }
  announce(text, { actions });
}

async function submit(form, plan) {
  let answer;
  const work = async () => (answer = await send(form, plan));
  if (!(await attempt(form, work, fromConfirmation(form, plan)))) {
    // A refused button is most likely out of date.
    if (form.closest("[data-steady]") || !form.isConnected) await refreshFrom(form);
    return;
  }
  const { done, undo } = answer;
  if (plan.next) {
    const flash = done && { text: (await report(plan, answer)).text, undo };
    if (flash) sessionStorage.setItem(FLASH_KEY, JSON.stringify(flash));
    return location.assign(fill(plan.next, answer, encodeURIComponent));
  }
  form.closest("dialog")?.close();
  if (done) {
    form.reset();
    const [said] = await Promise.all([report(plan, answer), refreshFrom(form)]);
    confirmDone({ ...said, undo });
  }
  if (plan.shows) display(document.getElementById(plan.shows), answer);
}

function once(form, plan) {
  if (unsettled.has(form)) return;
  unsettled.add(form);
  submit(form, plan).finally(() => unsettled.delete(form));
}

export function handleForms() {
  document.addEventListener("submit", (event) => {
    const form = event.target;
    // A copy, as a refresh may change the form while it is being sent.
    const plan = { ...form.dataset, button: event.submitter };
    if (!plan.event && !plan.call) return;
    event.preventDefault();
    if (!form.closest("[data-gone]")) return once(form, plan);
    announce("Not done. This has changed since it was shown.", { refused: true });
    refreshFrom(form);
  });
  // The second half of a double click could land on the next patient's button.
  document.addEventListener("click", (event) => {
    if (event.detail > 1 && event.target.closest("[data-steady] button")) event.preventDefault();
  });
  const flash = sessionStorage.getItem(FLASH_KEY);
  sessionStorage.removeItem(FLASH_KEY);
  if (flash) confirmDone(JSON.parse(flash));
}
