// Listing a closed case's id anew would start its wait again, so the person chooses.
import { WentBack, findCase } from "./api.js";
import { ask, element } from "./dom.js";
import { day } from "./places.js";

/** Gives "reinstate" or "anew", or null if no closed case has this id. */
export async function askIfClosed(id) {
  const known = id && (await findCase(id));
  if (!known?.closed_on) return null;
  const { listed, due } = known.case;
  const fate = known.assumed ? "assumed to be completed" : known.status;
  const texts = [
    `It was listed on ${day(listed)}, was due on ${day(due)}, and was ${fate} on ${day(known.closed_on)}.`,
    "Reinstate it to keep that wait, its details and its history. What you typed is then not used.",
    "List it as new only for another operation: the wait starts again, and the old record is replaced.",
  ];
  const choice = await ask(
    `${id} has been on this list before`,
    texts.map((text) => element("p", {}, text)),
    { anew: ["List it as new", ""], reinstate: ["Reinstate it", "primary"] },
  );
  if (!choice) throw new WentBack();
  return choice;
}
