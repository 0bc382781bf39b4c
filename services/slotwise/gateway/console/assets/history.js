// Importing a theatre log. It is previewed whenever the file or the way to read it changes.
import { api, call } from "./api.js";
import { announce, count, element, sentence } from "./dom.js";
import { attempt } from "./forms.js";
import { refresh } from "./live.js";

const REMARKS_SHOWN = 50;
const form = document.getElementById("history");
const found = document.getElementById("history-found");
const pickers = document.getElementById("history-columns");
const LABELS = JSON.parse(form.dataset.labels);

let columns = {};
let latest = 0;

function send(isPreview) {
  const { history, date_order, sheet, encoding } = form.elements;
  const mapping = {
    date_order: date_order.value || null,
    encoding: encoding.value || null,
    history: { sheet: sheet.value || null, columns },
  };
  const body = new FormData();
  body.append("history", history.files[0]);
  body.append("mapping", JSON.stringify(mapping));
  return call("POST", `${api}/history?preview=${isPreview}`, body);
}

function remarks(items) {
  const lines = items.slice(0, REMARKS_SHOWN).map(({ row, column, cause }) => {
    const where = [row && `row ${row}`, column].filter(Boolean).join(", ");
    return element("li", {}, sentence(`${where && `${where}: `}${cause.replaceAll("`", "")}`));
  });
  return element("ul", {}, ...lines);
}

const folded = (title, items) => element("details", {}, element("summary", {}, title), remarks(items));

function picker(name, { headings, columns: read }) {
  const id = `history-column-${name}`;
  const options = ["", ...headings.filter(Boolean)].map((heading) =>
    element("option", { value: heading }, heading || "Not read"),
  );
  const control = element("select", { id, "data-column": name }, ...options);
  control.value = read[name] ?? "";
  return element("div", { class: "field" }, element("label", { for: id }, LABELS[name]), control);
}

function show(report) {
  const focused = document.activeElement.id;
  pickers.replaceChildren(...Object.keys(LABELS).map((name) => picker(name, report)));
  document.getElementById(focused)?.focus();
  if (report.errors.length) {
    document.getElementById("history-reading").open = true;
    return found.replaceChildren(element("div", { class: "note stop" }, remarks(report.errors)));
  }
  const dates = report.first ? `, from ${report.first} to ${report.last}` : "";
  const known = report.operations - report.new;
  const text = `${count(report.operations, "operation")} to learn from${dates}.`;
  const old = known ? ` The list has ${known.toLocaleString("en")} of them already.` : "";
  found.replaceChildren(element("p", { class: "note" }, text, old));
  const { left_out, left_out_count, notes } = report;
  if (left_out_count) found.append(folded(`${count(left_out_count, "row")} left out`, left_out));
  if (notes.length) found.append(folded(count(notes.length, "note"), notes));
}

form.addEventListener("change", async ({ target }) => {
  if (target.type === "file") columns = {};
  if (target.dataset.column) columns[target.dataset.column] = target.value;
  if (!form.elements.history.files.length) return found.replaceChildren();
  const turn = ++latest;
  found.replaceChildren(element("p", { class: "soft" }, "Reading the file…"));
  const report = await send(true).catch((error) => error);
  if (turn !== latest) return;
  if (!(report instanceof Error)) return show(report);
  found.replaceChildren(element("p", { class: "note stop" }, sentence(report.message)));
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(form, async () => {
    const report = await send(false);
    latest++;
    form.reset();
    for (const part of [found, pickers]) part.replaceChildren();
    await refresh({ asked: true });
    const left = report.left_out_count ? `, and left out ${count(report.left_out_count, "row")}` : "";
    announce(`Imported ${count(report.new, "new operation")}${left}.`);
  });
});
