// Reads a form as JSON, and shows what the API found wrong with it.
//
//   name="a.b"         nests; name="a[]" collects a list
//   data-json          the value is JSON, as it is for a number
//   data-words         the value is a list of words
//   data-optional      a list with nothing in it is left out
//   data-until="ID"    a range of dates, whose end is in that control
//   data-changes-only  (on the form) leaves out what the person has not touched
import { element, sentence } from "./dom.js";
import { isEdited } from "./morph.js";

function valueOf(control) {
  const text = control.value.trim();
  if (control.type === "checkbox" && !control.name.endsWith("[]")) return control.checked;
  if ("words" in control.dataset) return text.match(/[^\s,;]+/g) ?? [];
  if (text === "") return null;
  if (control.type === "number") return control.valueAsNumber;
  const until = control.dataset.until && document.getElementById(control.dataset.until).value;
  if (until) return `${text}/${until}`;
  return "json" in control.dataset ? JSON.parse(text) : text;
}

/** Of the form's buttons, only the one that was `pressed` gives its value. */
export function read(form, pressed) {
  const named = [...form.elements].filter(
    (control) => control.name && !control.disabled && (control.type !== "submit" || control === pressed),
  );
  // Sending an untouched field back could undo a colleague's change.
  const changesOnly = "changesOnly" in form.dataset;
  const root = (control) => control.name.split(".")[0];
  const touched = new Set(named.filter((c) => c.type === "hidden" || isEdited(c)).map(root));
  const data = {};
  for (const control of named) {
    if (changesOnly && !touched.has(root(control))) continue;
    const unticked = ["checkbox", "radio"].includes(control.type) && !control.checked;
    const value = valueOf(control);
    const [key, inner] = control.name.replace("[]", "").split(".");
    if (control.name.endsWith("[]")) {
      if (!("optional" in control.dataset)) data[key] ??= [];
      if (!unticked && value !== null) (data[key] ??= []).push(value);
    } else if ((control.type === "radio" && unticked) || (value === null && !changesOnly)) {
      continue;
    } else if (inner) {
      data[key] = { ...data[key], ...(value !== null && { [inner]: value }) };
    } else {
      data[key] = value;
    }
  }
  return data;
}

function describe(control) {
  const ids = [`${control.id}-hint`, `${control.id}-fault`];
  control.setAttribute("aria-describedby", ids.filter((id) => document.getElementById(id)).join(" "));
}

export function clearFaults(form) {
  for (const old of form.querySelectorAll(".faults, .fault")) old.remove();
  for (const control of form.querySelectorAll("[aria-invalid]")) {
    control.removeAttribute("aria-invalid");
    describe(control);
  }
}

function controlFor(form, field) {
  const path = field.replace(/^\[\d+\]\.data\.?/, "");
  const names = [path, `${path.split(".")[0]}[]`];
  return [...form.elements].find((c) => c.type !== "hidden" && names.includes(c.name));
}

/** A summary that takes the focus, and each fault again beside its field. */
export function showFaults(form, refusal) {
  const items = refusal.faults.map(({ field, cause }) => {
    const control = controlFor(form, field);
    const box = control?.closest(".field");
    const label = box?.querySelector("legend, label");
    const text = sentence(cause.replaceAll("`", ""));
    if (!label) return element("li", {}, text);
    control.setAttribute("aria-invalid", "true");
    label.after(element("span", { class: "fault", id: `${control.id}-fault` }, text));
    describe(control);
    const link = element("a", { href: `#${control.id}` }, `${label.textContent.trim()}: ${text}`);
    link.addEventListener("click", (event) => {
      event.preventDefault();
      control.focus();
    });
    return element("li", {}, link);
  });
  const summary = element(
    "div",
    { class: "faults note stop", role: "alert", tabindex: "-1" },
    element("strong", {}, refusal.title),
    items.length ? element("ul", {}, ...items) : element("p", {}, sentence(refusal.message)),
  );
  form.prepend(summary);
  summary.focus();
}
