// Small helpers. Strings only ever become text nodes, so nobody's text can become markup.

const TOAST_MS = 10000;
const TOAST_WITH_ACTIONS_MS = 60000;
let toastTimer;

export function element(name, attributes = {}, ...children) {
  const node = document.createElement(name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.append(...children);
  return node;
}

export function button(label, click, attributes = {}) {
  const node = element("button", { type: "button", ...attributes }, label);
  node.addEventListener("click", click);
  return node;
}

export const sentence = (text) => text[0].toUpperCase() + text.slice(1).replace(/\.?$/, ".");

export const count = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** Tell of an outcome, to the eye and to a screen reader. A refusal stays until the next click. */
export function announce(text, { refused = false, actions = [] } = {}) {
  const toast = document.getElementById("toast");
  const message = element("div", { class: refused ? "stop" : "" }, element("p", {}, text));
  const clear = () => message.remove();
  const fade = () => {
    if (message.matches(":hover, :focus-within")) toastTimer = setTimeout(fade, TOAST_MS);
    else clear();
  };
  if (actions.length) {
    const close = button("Dismiss", clear, { class: "plain" });
    message.append(element("div", { class: "actions" }, ...actions, close));
  }
  toast.replaceChildren(message);
  clearTimeout(toastTimer);
  if (!refused) toastTimer = setTimeout(fade, actions.length ? TOAST_WITH_ACTIONS_MS : TOAST_MS);
  else if (!actions.length) document.addEventListener("click", clear, { once: true, capture: true });
}

/** Put a question in a dialog. Gives the key of the chosen one of `choices`, or null. */
export function ask(title, contents, choices) {
  // The heading takes the focus, so that one key too many confirms nothing.
  const heading = element("h2", { id: "asking-title", tabindex: "-1", autofocus: "" }, title);
  const dialog = element("dialog", { id: "asking", "aria-labelledby": heading.id });
  const buttons = Object.entries(choices).map(([key, [label, kind]]) =>
    button(label, ({ detail }) => detail > 1 || dialog.close(key), { class: kind }),
  );
  const back = button("Go back", () => dialog.close());
  dialog.append(heading, ...contents, element("div", { class: "actions" }, back, ...buttons));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue || null);
    }),
  );
}
