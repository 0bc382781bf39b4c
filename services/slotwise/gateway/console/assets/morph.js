// Brings part of the page in line with a newer copy, and leaves alone what a person is using.

/** Whether a person has changed this control from what the server sent. */
export function isEdited(control) {
  if (control.type === "checkbox" || control.type === "radio") {
    return control.checked !== control.defaultChecked;
  }
  if (control instanceof HTMLSelectElement) {
    const first = [...control.options].findIndex((option) => option.defaultSelected);
    return control.selectedIndex !== Math.max(first, 0) && control.options.length > 0;
  }
  return "defaultValue" in control && control.value !== control.defaultValue;
}

const hasFocus = (node) => node.contains(document.activeElement);

function isInUse(node, keepFocused) {
  if (!(node instanceof HTMLFormElement)) return false;
  const typing = hasFocus(node) && document.activeElement.matches("input, select");
  return (typing && keepFocused) || [...node.elements].some(isEdited);
}

// A key names the thing that a node stands for, so that a focused button never changes its case.
export function keyOf(node) {
  if (!(node instanceof Element)) return node.nodeName;
  const name = node.dataset.key ?? node.getAttribute("id") ?? node.getAttribute("href");
  return `${node.nodeName} ${name ?? node.dataset.event ?? node.dataset.opens ?? node.dataset.call ?? ""}`;
}

function copyAttributes(node, fresh) {
  const theirs = (name) => name === "open" && node instanceof HTMLDetailsElement;
  for (const { name } of [...node.attributes]) {
    if (!fresh.hasAttribute(name) && !theirs(name)) node.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (node.getAttribute(name) !== value && !theirs(name)) node.setAttribute(name, value);
  }
}

/** With `keepFocused`, a node that has the focus outlives its removal, struck through. */
export function morph(node, fresh, keepFocused) {
  if (!(node instanceof Element)) {
    if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue;
    return;
  }
  if (node.isEqualNode(fresh) || "own" in node.dataset || isInUse(node, keepFocused)) return;
  copyAttributes(node, fresh);

  const unmatched = new Map();
  for (const child of node.childNodes) {
    if (!unmatched.has(keyOf(child))) unmatched.set(keyOf(child), []);
    unmatched.get(keyOf(child)).push(child);
  }
  const wanted = [...fresh.childNodes].map((child) => {
    const old = unmatched.get(keyOf(child))?.shift();
    if (old) morph(old, child, keepFocused);
    return old ?? child;
  });
  for (const old of [...unmatched.values()].flat()) {
    if (keepFocused && hasFocus(old)) {
      old.dataset.gone = "";
      wanted.splice([...node.childNodes].indexOf(old), 0, old);
    }
  }
  arrange(node, wanted);
  // A control that was changed and changed back no longer follows its default by itself.
  if (node instanceof HTMLFormElement) node.reset();
}

// Moving a node drops its focus, so the others move around the one that has it.
function arrange(parent, wanted) {
  const kept = new Set(wanted);
  for (const child of [...parent.childNodes]) if (!kept.has(child)) child.remove();
  let next = parent.firstChild;
  for (const child of wanted) {
    while (child !== next && hasFocus(child)) {
      next = next.nextSibling;
      next.previousSibling.remove();
    }
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}
