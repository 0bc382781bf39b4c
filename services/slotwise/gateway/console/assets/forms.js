// Sends forms to the API. A form says what it does:
//
//   data-event="TYPE"         posts that event to the list
//   data-call="METHOD PATH"   calls that route; {name} in the path takes that field
//   data-only-new             has a PUT refused if the thing exists
//   data-done="TEXT"          is announced on success; {name} takes that member of the answer
//   data-next="URL"           is opened on success, in place of refreshing this page
//   data-shows="ID"           has its [data-member] parts filled from the answer
import { Refusal, call, sendEvent } from "./api.js";
import { announce, sentence } from "./dom.js";
import { clearFaults, read, showFaults } from "./fields.js";
import { refresh } from "./live.js";

const FLASH_KEY = "slotwise.flash";
// Forms that were sent, until the page shows what came of it.
const unsettled = new WeakSet();

const fill = (text, values, escape = String) =>
  text.replace(/\{(\w+)\}/g, (all, name) => (name in values ? escape(values[name]) : all));

async function send(form, plan) {
  const data = read(form);
  const values = { ...data };
  if (plan.event) return { ...values, remark: await sendEvent(plan.event, data) };
  const [method, path] = plan.call.split(" ");
  for (const [, name] of path.matchAll(/\{(\w+)\}/g)) delete data[name];
  const body = method === "GET" || method === "DELETE" ? undefined : data;
  const headers = "onlyNew" in plan ? { "If-None-Match": "*" } : {};
  const answer = await call(method, fill(path, values, encodeURIComponent), body, headers);
  return { ...values, ...answer };
}

/** Run `work` once at a time, and show any refusal in the form. Returns whether it succeeded. */
export async function attempt(form, work) {
  if (form.getAttribute("aria-busy") === "true") return false;
  form.setAttribute("aria-busy", "true");
  clearFaults(form);
  try {
    await work();
    return true;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const hasRoom = form.checkVisibility() && form.querySelector(".field, p");
    if (hasRoom) showFaults(form, error);
    else announce(`Not done. ${sentence(error.message)}`, { refused: true });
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

function display(box, answer) {
  for (const part of box.querySelectorAll("[data-member]")) {
    part[part.matches("input") ? "value" : "textContent"] = answer[part.dataset.member] ?? "";
  }
  if (box instanceof HTMLDialogElement) box.showModal();
  else box.hidden = false;
}

async function submit(form, plan) {
  let answer;
  if (!(await attempt(form, async () => (answer = await send(form, plan))))) {
    // A refused button is most likely out of date.
    if (form.closest("[data-steady]")) await refreshFrom(form);
    return;
  }
  const remark = answer.remark ? ` ${sentence(answer.remark)}` : "";
  const done = plan.done && (plan.event ? plan.done : fill(plan.done, answer)) + remark;
  if (plan.next) {
    if (done) sessionStorage.setItem(FLASH_KEY, done);
    return location.assign(fill(plan.next, answer, encodeURIComponent));
  }
  form.closest("dialog")?.close();
  if (done) {
    form.reset();
    await refreshFrom(form);
    announce(done);
  }
  if (plan.shows) display(document.getElementById(plan.shows), answer);
}

export function handleForms() {
  document.addEventListener("submit", (event) => {
    const form = event.target;
    // A copy, as a refresh may change the form while it is being sent.
    const plan = { ...form.dataset };
    if (!plan.event && !plan.call) return;
    event.preventDefault();
    if (form.closest("[data-gone]")) {
      announce("Not done. This has changed since it was shown.", { refused: true });
      refreshFrom(form);
    } else if (!unsettled.has(form)) {
      unsettled.add(form);
      submit(form, plan).finally(() => unsettled.delete(form));
    }
  });
  // The second half of a double click could land on the next patient's button.
  document.addEventListener("click", (event) => {
    if (event.detail > 1 && event.target.closest("[data-steady] button")) event.preventDefault();
  });
  const flash = sessionStorage.getItem(FLASH_KEY);
  sessionStorage.removeItem(FLASH_KEY);
  if (flash) announce(flash);
}
