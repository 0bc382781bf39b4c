// The import page. The files stay in the browser, and are sent again with each change of choices.
import { Refusal, api, call, here } from "./api.js";
import { button, count, element, sentence } from "./dom.js";
import { attempt } from "./forms.js";
import { affectedTable, tally } from "./places.js";
import { confirmAffected } from "./preview.js";
import {
  cancelledCard,
  confirmVerdicts,
  decisions,
  finalDecisions,
  forgetDecisions,
  label,
  reconciliation,
  verdictsInWords,
} from "./reconcile.js";
import { toTell } from "./report.js";

const REMARKS_SHOWN = 20;
const URGENCIES = { 3: "Urgent", 2: "Soon", 1: "Routine" };
const SETTINGS = ["date_order", "urgency_scale", "encoding"];
const QUESTIONS = {
  date_order: "Day and month could be either way round. What would 03/04/2027 mean here?",
  urgency_scale: "Hospitals number urgency in opposite directions. Say which is the most urgent.",
};
// Words in a file that need explaining, by the part of the mapping that holds the answers.
const WORDS = {
  urgency_labels: {
    question: "Which urgency is",
    options: [3, 2, 1].map((level) => [level, URGENCIES[level]]),
  },
  ready_labels: {
    question: "Is a patient ready for surgery with",
    options: [[true, "Ready"], [false, "Not ready"]],
  },
  status_labels: {
    question: "What has become of a case whose status is",
    options: [["waiting", "Still waiting"], ["withdrawn", "Removed"], ["completed", "Done"]],
  },
};

const files = document.getElementById("import");
const preview = document.getElementById("preview");
const findings = document.getElementById("findings");
const confirmation = document.getElementById("confirm");
const KINDS = JSON.parse(files.dataset.kinds);

let mapping = {};
// What was last previewed without error. Only this can be imported.
let approved = null;
let shownAffected = [];
let skipsFaulty = false;
let latest = 0;
let savedChoices = null;

const importUrl = (isPreview) => `${api}/imports?preview=${isPreview}&skip_faulty=${skipsFaulty}`;
const of = (kind) => (mapping[kind] ??= {});

function upload() {
  const body = new FormData();
  for (const kind of Object.keys(KINDS)) {
    const [file] = files.elements[kind].files;
    if (file) body.append(kind, file);
    of(kind).sheet = files.elements[`sheet-${kind}`].value || null;
  }
  if ([...body.keys()].length === 0) throw new Refusal("Choose at least one file.");
  for (const name of SETTINGS) mapping[name] = files.elements[name].value || null;
  body.append("mapping", JSON.stringify(mapping));
  body.append("decisions", JSON.stringify(decisions));
  return body;
}

function select(id, text, options, chosen, change) {
  const choices = options.map(([value, name]) => element("option", { value }, name));
  const control = element("select", { id }, ...choices);
  control.value = chosen ?? "";
  control.addEventListener("change", () => {
    change(control.value);
    show();
  });
  return element("div", { class: "field" }, element("label", { for: id }, text), control);
}

// Buttons, as an arrow key in a select would answer with whichever option comes first.
function answers(name, options, choose) {
  const buttons = options.map(([value, text]) =>
    button(text, () => {
      choose(value);
      show();
    }),
  );
  return element("div", { class: "actions", role: "group", "aria-label": name }, ...buttons);
}

/** What is wrong and, where a choice would settle it, the choices. */
function explain({ ask, cause, warning }) {
  if (ask in QUESTIONS) {
    const source = files.elements[ask];
    const options = [...source.options].slice(1).map((option) => [option.value, option.text]);
    const text = warning ? sentence(cause) : QUESTIONS[ask];
    return [text, answers(QUESTIONS[ask], options, (value) => (source.value = value))];
  }
  // The advice after the last semicolon is for someone who writes a mapping.
  const advised = ask === "columns" && cause.match(/^(.*); (name it|rename one), [^;]*$/);
  if (advised) return [`${sentence(advised[1].replaceAll("`", ""))} Choose the column below.`];
  if (ask === "columns") return [sentence(cause.replace("mapping's heading", "chosen heading"))];
  if (ask === "ready_default") {
    const choose = (value) => ((of("cases").defaults ??= {}).ready = value);
    const options = [["no", "Empty means not ready"]];
    return [sentence(cause.split(";")[0].replaceAll("`", "")), answers("Empty cells", options, choose)];
  }
  const word = ask in WORDS && cause.match(/^(['"])(.*)\1 is not/)?.[2];
  if (!word) return [sentence(cause.replaceAll("`", "").replace(/, or add it to \w+ in the mapping/, ""))];
  const question = `${WORDS[ask].question} “${word}”?`;
  const choose = (value) => ((mapping[ask] ??= {})[word] = value);
  return [question, answers(question, WORDS[ask].options, choose)];
}

function remarks(kind, title, all, total = all.length) {
  if (all.length === 0) return "";
  const item = (remark) => {
    const where = [remark.file, remark.row && `row ${remark.row}`, remark.column].filter(Boolean);
    return element("li", {}, `${where.join(", ")}: `, ...explain(remark));
  };
  const list = (part) => element("ul", {}, ...part.map(item));
  const rest = all.slice(REMARKS_SHOWN);
  return element(
    "div",
    { class: `note ${kind}` },
    element("p", {}, element("strong", {}, title)),
    list(all.slice(0, REMARKS_SHOWN)),
    rest.length ? element("details", {}, element("summary", {}, `${rest.length} more`), list(rest)) : "",
    total > all.length ? element("p", {}, `And ${total - all.length} more.`) : "",
  );
}

function offerToSkip() {
  const skip = button("Leave the faulty rows out, and go on with the rest", () => {
    skipsFaulty = true;
    show();
  });
  return element("p", { class: "actions" }, skip);
}

function sample(kind, rows) {
  if (rows.length === 0) return "";
  const fields = KINDS[kind].fields.filter((field) => rows.some((row) => row[field] != null));
  const text = (row, field) =>
    field === "urgency" ? URGENCIES[row.urgency] : [row[field] ?? ""].flat().join(", ");
  const line = (cell, texts) => element("tr", {}, ...texts.map((one) => element(cell, {}, one)));
  const table = element(
    "table",
    {},
    element("thead", {}, line("th", fields.map(label))),
    element("tbody", {}, ...rows.map((row) => line("td", fields.map((f) => text(row, f))))),
  );
  const name = `The first ${KINDS[kind].title.toLowerCase()}, as they were understood`;
  const attributes = { class: "scrolls", tabindex: "0", role: "group", "aria-label": name };
  return element("div", attributes, table);
}

function columns(kind, table, open) {
  const options = [["", "Not read"], ...table.headings.filter(Boolean).map((h) => [h, h])];
  const selects = KINDS[kind].fields.map((field) =>
    select(`column-${kind}-${field}`, label(field), options, table.columns[field], (heading) => {
      (of(kind).columns ??= {})[field] = heading || null;
    }),
  );
  return element(
    "details",
    { id: `columns-${kind}`, ...(open && { open: "" }) },
    element("summary", {}, `Choose the columns of ${table.file}`),
    element("div", { class: "fields" }, ...selects),
  );
}

function tableCard(kind, table, errors) {
  const changes = Object.entries(table.changed_fields).map(([f, n]) => `${label(f)} (${n})`);
  const rows = `${table.new} new, ${table.changed} changed, ${table.unchanged} unchanged.`;
  const asked = errors.some((error) => error.ask === "columns" && error.file === table.file);
  return element(
    "section",
    { class: "card" },
    element("h3", {}, `${KINDS[kind].title}: ${count(table.rows, "row")} in ${table.file}`),
    errors.length ? "" : element("p", {}, element("strong", {}, rows)),
    changes.length ? element("p", {}, `What changes: ${changes.join(", ")}.`) : "",
    columns(kind, table, asked || document.getElementById(`columns-${kind}`)?.open),
    sample(kind, table.sample),
  );
}

function affectedCard(affected) {
  if (affected.length === 0) return "";
  const heading = element("h3", {}, `This affects ${count(affected.length, "patient")}`);
  const warning = element("p", { class: "note warn" }, tally(affected));
  return element("section", { class: "card" }, heading, warning, affectedTable(affected));
}

function render(report) {
  const { errors, refused, skipped } = report;
  const warnings = report.notes.filter(({ warning }) => warning);
  // Closed cases and cancelled blocks have cards of their own.
  const notes = report.notes.filter((n) => !n.warning && !n.cause.startsWith("skipped, as the "));
  const focused = findings.contains(document.activeElement) && document.activeElement.id;
  findings.replaceChildren(
    remarks("stop", "Nothing can be imported until these are settled", errors),
    report.can_skip ? offerToSkip() : "",
    remarks("stop", `${count(report.skipped_rows, "faulty row")} will be left out`, skipped),
    remarks("warn", "These can never be planned, or may be wrong", warnings),
    remarks("warn", "These rows break a rule. The rest would apply", refused, report.refused_count),
    affectedCard(report.affected),
    ...reconciliation(report.reconciled, show),
    cancelledCard(report.cancelled),
    remarks("", "Worth knowing", notes),
    ...Object.entries(report.tables).map(([kind, table]) => tableCard(kind, table, errors)),
  );
  if (errors.some(({ ask }) => ask === "sheet" || ask === "encoding")) {
    document.getElementById("reading").open = true;
  }
  preview.hidden = false;
  preview.querySelector("h2").textContent = "Preview: nothing is stored yet";
  confirmation.hidden = errors.length > 0;
  (document.getElementById(focused) ?? preview.querySelector("h2")).focus();
}

async function show() {
  const turn = ++latest;
  approved = null;
  confirmation.hidden = true;
  // A later choice overtakes a preview that is still on its way.
  files.removeAttribute("aria-busy");
  await attempt(files, async () => {
    await savedChoices;
    const body = upload();
    const report = await call("POST", importUrl(true), body);
    if (turn !== latest) return;
    if (report.errors.length === 0) [approved, shownAffected] = [body, report.affected];
    render(report);
  });
}

async function store() {
  const body = approved;
  body.set("decisions", JSON.stringify(finalDecisions()));
  await confirmVerdicts();
  const tryOut = async () => (await call("POST", importUrl(true), body)).affected;
  const affected = await confirmAffected(tryOut, shownAffected);
  const name = preview.elements.save_as.value;
  if (name) await call("PUT", `${api}/mappings/${encodeURIComponent(name)}`, mapping);
  const report = await call("POST", importUrl(false), body);
  const telling = await toTell(affected).catch(() => ({}));
  const stored = Object.entries(report.tables).map(
    ([kind, table]) => `${count(table.new, `new ${KINDS[kind].noun}`)}, ${table.changed} changed`,
  );
  if (verdictsInWords()) stored.push(verdictsInWords());
  const left = report.skipped.map((remark) => ({ ...remark, ask: null }));
  const link = (href, text) => element("a", { class: "button", href }, text);
  const next = [link(`${here}/queue`, "Go to the work queue"), link(here, "Go to the board")];
  findings.replaceChildren(
    element("p", { class: "note go" }, `Imported: ${stored.join("; ")}. ${telling.text ?? ""}`),
    remarks("stop", `${count(report.skipped_rows, "faulty row")} left out`, left),
    remarks("warn", "These rows broke a rule", report.refused, report.refused_count),
    element("p", { class: "actions" }, telling.link ?? "", ...next),
  );
  forgetDecisions();
  approved = null;
  confirmation.hidden = true;
  preview.querySelector("h2").textContent = "The import is done";
  preview.querySelector("h2").focus();
}

async function useSaved(name) {
  mapping = name ? await call("GET", `${api}/mappings/${encodeURIComponent(name)}`) : {};
  for (const key of SETTINGS) files.elements[key].value = mapping[key] ?? "";
  for (const kind of Object.keys(KINDS)) files.elements[`sheet-${kind}`].value = of(kind).sheet ?? "";
}

files.addEventListener("change", ({ target }) => {
  latest++;
  approved = null;
  preview.hidden = true;
  if (target.type === "file") {
    skipsFaulty = false;
    forgetDecisions();
  }
  if (target.name === "saved") savedChoices = attempt(files, () => useSaved(target.value));
});
files.addEventListener("submit", (event) => {
  event.preventDefault();
  show();
});
preview.addEventListener("submit", (event) => {
  event.preventDefault();
  if (approved) attempt(preview, store);
});
