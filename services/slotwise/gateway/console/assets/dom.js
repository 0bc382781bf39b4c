// Small helpers. Strings only ever become text nodes, so nobody's text can become markup.

const TOAST_MS = 10000;
let toastTimer;

export function element(name, attributes = {}, ...children) {
  const node = document.createElement(name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.append(...children);
  return node;
}

export const sentence = (text) => text[0].toUpperCase() + text.slice(1).replace(/\.?$/, ".");

export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** Tell of an outcome, to the eye and to a screen reader. A refusal stays until the next click. */
export function announce(text, { refused = false } = {}) {
  const toast = document.getElementById("toast");
  const clear = () => toast.replaceChildren();
  toast.replaceChildren(element("p", { class: refused ? "stop" : "" }, text));
  clearTimeout(toastTimer);
  if (refused) document.addEventListener("click", clear, { once: true, capture: true });
  else toastTimer = setTimeout(clear, TOAST_MS);
}
