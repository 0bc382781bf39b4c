// The file of cases against the list, with a choice beside each case. Nothing here is stored.
import { WentBack, here } from "./api.js";
import { ask, button, count, element } from "./dom.js";
import { day } from "./places.js";

const ROWS_AT_FIRST = 10;
const ROWS_MORE = 100;
const URGENCIES = { 3: "Urgent", 2: "Soon", 1: "Routine" };
const UNDECIDED =
  "Any that you leave undecided wait in the work queue under To check. They keep their dates, but get no new one";
const VERDICTS = [
  ["", "Decide later"],
  ["keep", "Keep on the list"],
  ["withdraw", "Withdraw"],
  ["complete", "Mark as done"],
];

export let decisions;
let rowsShown;
let changeCount = 0;
let isTakenAsWhole;

export function forgetDecisions() {
  // An id may be any text, "constructor" included.
  const byId = () => Object.create(null);
  [decisions, rowsShown] = [{ cases: byId(), values: byId(), same_as: byId(), restore: [] }, {}];
}
forgetDecisions();

export const label = (field) => field[0].toUpperCase() + field.slice(1).replaceAll("_", " ");

function inWords(field, value) {
  if (field === "urgency") return URGENCIES[value];
  if (typeof value === "boolean") return value ? "Yes" : "No";
  const dated = (text) => String(text).replace("/", " to ").replace(/\d{4}-\d\d-\d\d/g, day);
  const isDate = ["listed", "earliest", "due", "unavailable"].includes(field);
  return [value ?? []].flat().map(isDate ? dated : String).join(", ") || "Nothing";
}

function caseCell(id, ...more) {
  const href = `${here}/cases/${encodeURIComponent(id)}`;
  // Leaving this page would lose the files and the choices.
  return element("th", { scope: "row" }, element("a", { href, target: "_blank" }, id), ...more);
}

const cell = (heading, ...parts) => element("td", { "data-label": heading }, ...parts);

function choice(name, options, chosen, choose) {
  const choices = options.map(([value, text]) => element("option", { value }, text));
  const control = element("select", { "aria-label": name, id: `choice-${changeCount++}` }, ...choices);
  control.value = chosen ?? "";
  control.addEventListener("change", () => choose(control.value));
  return cell("Decision", control);
}

function decide(id, verdict) {
  if (verdict) decisions.cases[id] = verdict;
  else delete decisions.cases[id];
}

/** `all` are buttons, as `[label, what to do with each item]`. */
function card(key, title, intro, headings, items, rowOf, all = []) {
  if (items.length === 0) return "";
  const body = element("tbody");
  const status = element("span", { role: "status", class: "soft" });
  const more = button("", () => {
    const next = body.children.length;
    rowsShown[key] = next + ROWS_MORE;
    fill();
    body.children[next].querySelector("a, select").focus();
  });
  function fill() {
    const shown = items.slice(0, rowsShown[key] ?? ROWS_AT_FIRST);
    body.replaceChildren(...shown.map((item) => element("tr", {}, ...rowOf(item))));
    more.textContent = `Show more (${(items.length - shown.length).toLocaleString("en")} left)`;
    more.hidden = shown.length === items.length;
  }
  fill();
  const buttons = all.map(([text, act, then]) =>
    button(text, () => {
      items.forEach(act);
      fill();
      status.textContent = "Chosen. Nothing changes until you import.";
      then?.();
    }),
  );
  const head = element("tr", {}, ...[...headings, "Decision"].map((text) => element("th", {}, text)));
  return element(
    "section",
    { class: "card", "aria-labelledby": `${key}-title` },
    element("h3", { id: `${key}-title` }, title),
    element("p", { class: "soft prose" }, intro),
    element("table", { class: "stacks" }, element("thead", {}, head), body),
    element("div", { class: "actions" }, more, ...buttons, status),
  );
}

function openRow(open) {
  const { case_id: id, booked, offered } = open;
  const date = booked ? `Booked ${day(booked)}` : offered ? `Offered ${day(offered)}` : "No date";
  const said = { withdrawn: "Removed", completed: "Done" }[open.says];
  const past = open.was_filed ? "Was in an earlier file" : "Not known from any file";
  return [
    caseCell(id, element("small", {}, [URGENCIES[open.urgency], open.surgeon].filter(Boolean).join(", "))),
    cell("Date", date),
    cell("File", said ? `${said}, row ${open.row}` : past, open.kept_before ? ". Kept before" : ""),
    choice(`What to do with ${id}`, VERDICTS, decisions.cases[id], (verdict) => decide(id, verdict)),
  ];
}

function missingCard({ missing: absent, lookalikes, partial, counts }, again) {
  // These may well be on the file, and are asked about above.
  const alike = new Set(lookalikes.map(({ listed_as }) => listed_as));
  const missing = absent.filter(({ case_id }) => !alike.has(case_id));
  const lacks = `${count(counts.missing - counts.lookalikes, "open case")} missing from the file`;
  if (partial && missing.length) {
    const text = `It lacks ${count(counts.missing, "open case")}, so it is taken as only a part of the list. They stay as they are.`;
    const isWhole = decisions.whole_list
      ? element("p", {}, "Some rows could not be read, and they may be any of these cases.")
      : button("It is the whole list: show who is missing", () => {
          decisions.whole_list = true;
          again();
        });
    const heading = element("h3", {}, "This file is not the whole list");
    return element("section", { class: "card" }, heading, element("p", {}, text), isWhole);
  }
  const all = (verdict) => ({ case_id }) => decide(case_id, verdict);
  const isPart = () => (decisions.whole_list = false);
  return card(
    "missing",
    lacks,
    `They may have been treated or removed. ${UNDECIDED} if an earlier file had them.`,
    ["Case", "Date", "File"],
    missing,
    openRow,
    [[`Keep all ${missing.length}`, all("keep")], [`Withdraw all ${missing.length}`, all("withdraw")], ["The file is only a part of the list", isPart, again]],
  );
}

function removedCard({ removed, counts }) {
  const follow = ({ case_id, says }) => decide(case_id, says === "completed" ? "complete" : "withdraw");
  return card(
    "removed",
    `${count(counts.removed, "open case")} that the file says ${counts.removed > 1 ? "have" : "has"} left`,
    `${UNDECIDED}.`,
    ["Case", "Date", "File"],
    removed,
    openRow,
    [[`Do as the file says for all ${removed.length}`, follow]],
  );
}

function closedCard({ closed, counts }) {
  const options = [["", "Leave closed"], ["reinstate", "Reinstate"]];
  const row = ({ case_id: id, outcome, on, assumed, reason }) => [
    caseCell(id),
    cell("Here", `${assumed ? "Assumed done" : label(outcome)} ${day(on)}`, element("small", {}, reason ? label(reason) : "")),
    choice(`What to do with ${id}`, options, decisions.cases[id], (verdict) => decide(id, verdict)),
  ];
  const title = `${count(counts.closed, "closed case")} still on the file`;
  const intro = "The hospital’s system may not have caught up. A reinstated case keeps its wait.";
  return card("closed", title, intro, ["Case", "Here"], closed, row);
}

function lookalikeCard({ lookalikes }, again) {
  const matched = Object.entries(decisions.same_as).map(([case_id, listed_as]) => ({ case_id, listed_as }));
  const pairs = [...matched, ...lookalikes].sort((a, b) => a.case_id.localeCompare(b.case_id));
  const match = ({ case_id, listed_as }) => (decisions.same_as[case_id] = listed_as);
  const options = [["", "Another case: list it"], ["same", "The same case"]];
  const row = (pair) => [
    caseCell(pair.listed_as),
    cell("In the file", pair.case_id),
    choice(`Whether ${pair.case_id} is ${pair.listed_as}`, options, pair.case_id in decisions.same_as ? "same" : "", (same) => {
      if (same) match(pair);
      else delete decisions.same_as[pair.case_id];
      again();
    }),
  ];
  const title = `${count(pairs.length, "id")} that may have lost zeros or capitals`;
  const intro = "A spreadsheet turns 007 into 7. Unless you match them, the patient is listed twice.";
  const all = [["Match them all", match, again]];
  return card("lookalikes", title, intro, ["On the list", "In the file"], pairs, row, all);
}

function changedCard({ changed, counts }) {
  const values = changed.flatMap(({ case_id, values }) => values.map((value) => ({ case_id, ...value })));
  const options = [["file", "Take the file’s"], ["list", "Keep the list’s"]];
  const row = ({ case_id: id, field, old, new: fresh, edited, taken }) => [
    caseCell(id),
    cell("Field", label(field)),
    cell("List", inWords(field, old), " ", edited ? element("span", { class: "tag warn" }, "Changed here") : ""),
    cell("File", inWords(field, fresh)),
    choice(`${label(field)} of ${id}`, options, decisions.values[id]?.[field] ?? (taken ? "file" : "list"), (side) => {
      (decisions.values[id] ??= {})[field] = side;
    }),
  ];
  const title = `${count(counts.changed, "case")} that ${counts.changed > 1 ? "differ" : "differs"} from the file`;
  const intro = "What was changed here stays, unless the file has changed too since the last import.";
  return card("changed", title, intro, ["Case", "Field", "On the list", "In the file"], values, row);
}

export function cancelledCard(blocks) {
  const options = [["", "Leave cancelled"], ["restore", "Restore"]];
  const row = ({ block_id: id, date, room, start, surgeon }) => [
    element("th", { scope: "row" }, day(date)),
    cell("Block", [room, start?.slice(0, 5), surgeon].filter(Boolean).join(", ") || id),
    choice(`What to do with block ${id}`, options, decisions.restore.includes(id) ? "restore" : "", (wanted) => {
      decisions.restore = decisions.restore.filter((other) => other !== id).concat(wanted ? [id] : []);
    }),
  ];
  const title = `${count(blocks.length, "cancelled block")} still on the file`;
  return card("cancelled", title, "The file may be older than the cancellation.", ["Date", "Block"], blocks, row);
}

/** `again` previews anew, for a choice that changes what there is to decide. */
export function reconciliation(found, again) {
  if (!found) return [];
  changeCount = 0;
  isTakenAsWhole = !found.partial;
  // A verdict that is no longer on show must not be sent.
  const shown = [...(found.partial ? [] : found.missing), ...found.removed, ...found.closed];
  const ids = new Set(shown.map(({ case_id }) => case_id));
  for (const id of Object.keys(decisions.cases)) if (!ids.has(id)) decide(id, "");
  const isCut = Object.entries(found.counts).some(
    ([kind, total]) => total > found[kind].length && !(kind === "missing" && found.partial),
  );
  return [
    isCut ? element("p", { class: "note warn" }, "Only the first 2,000 cases of each kind are shown.") : "",
    ...[lookalikeCard, missingCard, removedCard, closedCard, changedCard].map((make) => make(found, again)),
  ];
}

/** To import with those who are missing on show is to say that the file is the whole list. */
export const finalDecisions = () => ({ whole_list: isTakenAsWhole, ...decisions });

/** In words, the cases that will close or come back. */
export function verdictsInWords() {
  const words = { withdraw: "withdrawn", complete: "marked as done", reinstate: "reinstated" };
  const groups = Object.groupBy(Object.values(decisions.cases), (verdict) => verdict);
  const said = Object.keys(words).filter((verdict) => groups[verdict]);
  return said.map((verdict) => `${count(groups[verdict].length, "case")} ${words[verdict]}`).join(", ");
}

export async function confirmVerdicts() {
  const verdicts = verdictsInWords();
  if (!verdicts) return;
  const text = element("p", {}, `With this import: ${verdicts}.`);
  if (!(await ask("Change who is on the list?", [text], { yes: ["Go on", "danger"] }))) throw new WentBack();
}
