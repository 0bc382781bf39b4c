// Keeps a form that was opened before someone else's change from overwriting it.
import { Refusal } from "./api.js";
import { fetchPage } from "./live.js";
import { keyOf } from "./morph.js";

// By form, the button that opened its dialog and the values that it brought.
const openings = new WeakMap();

class Overtaken extends Refusal {
  title = "Someone else changed this while your form was open";
}

function fillFrom(box, values) {
  for (const [name, value] of Object.entries(values)) {
    for (const field of box.querySelectorAll(`[name="${name}"], [data-fills="${name}"]`)) {
      if (isChoice(field)) field.checked = value === true || [value].flat().map(String).includes(field.value);
      else field.value = value;
    }
    for (const part of box.querySelectorAll(`[data-member="${name}"]`)) part.textContent = value;
  }
}

/** One dialog serves a whole table: the row's button says what it is about. */
export function openDialog(opener) {
  const dialog = document.getElementById(opener.dataset.opens);
  const values = JSON.parse(opener.dataset.with);
  fillFrom(dialog, values);
  openings.set(dialog.querySelector("form"), { path: pathOf(opener), values });
  dialog.showModal();
}

const isChoice = (control) => control.type === "checkbox" || control.type === "radio";
const isField = (control) => control.name && !["hidden", "submit"].includes(control.type);
const fieldsOf = (form) => Map.groupBy([...form.elements].filter(isField), (c) => c.name);
const valueOf = (controls) => controls.map((c) => (isChoice(c) ? c.checked : c.value)).join();
const ownText = (node) => node?.firstChild?.textContent.trim();

function pathOf(node) {
  const parent = node.parentElement.closest("[data-key], [id]");
  return `${parent ? pathOf(parent) : ""} > ${keyOf(node)}`;
}

function twinIn(page, selector, path) {
  const twins = [...page.querySelectorAll(selector)].filter((node) => pathOf(node) === path);
  return twins.length === 1 ? twins[0] : null;
}

function asOpened(form, values) {
  const copy = form.cloneNode(true);
  copy.reset();
  fillFrom(copy, values);
  return fieldsOf(copy);
}

function inWords(controls) {
  const [first] = controls;
  if (first.type === "checkbox" && !first.name.endsWith("[]")) return first.checked ? "yes" : "no";
  const texts = isChoice(first)
    ? controls.filter((c) => c.checked).map((c) => ownText(c.nextElementSibling))
    : [first.selectedOptions?.[0]?.text ?? first.value];
  return texts.join(", ") || "nothing";
}

const labelOf = ([control]) =>
  ownText(control.closest(".field")?.querySelector("legend, label:not(.choice), .choice span"));

// What the other person saved becomes the form's starting point.
function rebase(control, fresh, { value, checked }) {
  if (isChoice(control)) Object.assign(control, { defaultChecked: fresh.defaultChecked, checked });
  else if (!control.options) Object.assign(control, { defaultValue: fresh.defaultValue, value });
  else {
    control.replaceChildren(...fresh.cloneNode(true).children);
    control.value = value;
  }
}

/**
 * Takes over what others have changed since the form was shown, and returns that in words. If they
 * changed a field that this person has changed too, it throws, and sending again overrules them.
 * Gives null for a form that holds nothing that could be out of date.
 */
export async function catchUpForm(form) {
  const mine = fieldsOf(form);
  if (mine.size === 0 && !("current" in form.dataset)) return null;
  const page = await fetchPage();
  const twin = twinIn(page, "form", pathOf(form));
  if (!twin && "current" in form.dataset) throw new Refusal("This has changed since it was shown.");
  if (!twin) return null;
  for (const { name, value } of twin.elements) {
    // With the revision that was just compared, the server refuses a change that slips in now.
    if (name === "expected_revision" || (name && "current" in form.dataset)) {
      form.elements[name].value = value;
    }
  }
  const opening = openings.get(form) ?? { values: {} };
  const before = asOpened(form, opening.values);
  const opener = opening.path && twinIn(page, "[data-opens]", opening.path);
  if (opener) opening.values = JSON.parse(opener.dataset.with);
  const [kept, clashes] = [[], []];
  for (const [name, theirs] of asOpened(twin, opening.values)) {
    const [old, controls] = [before.get(name), mine.get(name)];
    if (old?.length !== theirs.length || valueOf(old) === valueOf(theirs)) continue;
    // A choice that is no longer on offer is nobody's edit, and the server says what is wrong.
    if (theirs[0].selectedIndex < 0) continue;
    const isTouched = valueOf(controls) !== valueOf(old);
    const change = `went from ${inWords(old)} to ${inWords(theirs)}`;
    if (isTouched && valueOf(controls) === valueOf(theirs)) continue;
    if (isTouched) clashes.push({ field: name, cause: `it ${change}. Save again to put yours in its place` });
    else kept.push(`${labelOf(controls) ?? name} ${change}`);
    // Copied first, as ticking one radio button unticks the others.
    const wanted = (isTouched ? controls : theirs).map(({ value, checked }) => ({ value, checked }));
    controls.forEach((control, index) => rebase(control, theirs[index], wanted[index]));
  }
  if (clashes.length === 0) return kept;
  const others = kept.map((change) => ({ field: "", cause: `${change}, which is kept` }));
  throw new Overtaken("Nothing was saved.", [...clashes, ...others]);
}
