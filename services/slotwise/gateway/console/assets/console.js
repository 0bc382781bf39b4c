// Starts the console's behaviour, and holds what is too small for a module of its own.
import { announce } from "./dom.js";
import { clearFaults } from "./fields.js";
import { handleForms } from "./forms.js";
import { goLive } from "./live.js";
import { openDialog } from "./stale.js";

async function copy(input) {
  input.select();
  try {
    await navigator.clipboard.writeText(input.value);
    input.closest("dialog").querySelector("[role=status]").textContent = "Copied.";
  } catch {
    announce("The text is selected. Copy it with the keyboard.");
  }
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  if (!button || event.defaultPrevented) return;
  if (button.dataset.opens) openDialog(button);
  if (button.dataset.copies) copy(document.getElementById(button.dataset.copies));
  if ("closes" in button.dataset) button.closest("dialog").close();
  if ("prints" in button.dataset) print();
});

// What was typed for one patient must not be there when the dialog opens for the next.
document.addEventListener(
  "close",
  ({ target: dialog }) => {
    if (dialog.open) return;
    for (const form of dialog.querySelectorAll("form")) {
      form.reset();
      clearFaults(form);
    }
    for (const status of dialog.querySelectorAll("[role=status]")) status.textContent = "";
  },
  true,
);

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

// On the board, arrow keys go to the nearest block in their direction.
document.addEventListener("keydown", (event) => {
  const arrow = ARROWS[event.key];
  if (!arrow || event.altKey || event.metaKey || !event.target.matches(".block")) return;
  const from = event.target.getBoundingClientRect();
  const ahead = [...document.querySelectorAll(".block")].flatMap((block) => {
    const to = block.getBoundingClientRect();
    const [x, y] = [to.left - from.left, to.top - from.top];
    const [along, aside] = [x * arrow[0] + y * arrow[1], Math.abs(x * arrow[1] + y * arrow[0])];
    return along > 1 ? [{ block, distance: along + 10 * aside }] : [];
  });
  ahead.sort((a, b) => a.distance - b.distance)[0]?.block.focus();
  event.preventDefault();
});

const zone = document.querySelector("[data-local-zone]");
if (zone) zone.value = Intl.DateTimeFormat().resolvedOptions().timeZone;

handleForms();
goLive();
