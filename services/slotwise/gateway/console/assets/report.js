// Says what came of a change, from the list as it then stands and not from what was hoped for.
import { Refusal, api, call, findCase, here } from "./api.js";
import { count, element, sentence } from "./dom.js";
import { standing } from "./places.js";

// An approval leaves out any move that has changed since it was shown.
function approval(expected, offers, done) {
  if (offers === undefined) return "The approval is recorded.";
  if (offers >= expected) return done;
  return offers ? `Only ${offers} of the ${expected} offers went out.` : "No offer went out.";
}

async function whereItStands(id, always) {
  const found = await findCase(id);
  if (!found || (found.closed_on && !always)) return "";
  return `${id} ${`now ${standing(found)}`.replace("now is", "is now")}.`;
}

/** A sentence and a link, if any of the affected patients now waits to be told. */
export async function toTell(affected) {
  if (!affected?.length) return {};
  const ids = new Set(affected.map((change) => change.case_id));
  const { cases } = await call("GET", `${api}/to-tell`);
  const waiting = cases.filter((change) => ids.has(change.case_id)).length;
  if (!waiting) return {};
  const link = element("a", { class: "button", href: `${here}/queue/tell` }, "See whom to tell");
  return { text: `${count(waiting, "patient")} must be told.`, link };
}

/** The `text` and `link` of the confirmation, given a form's plan and the answer to it. */
export async function report(plan, { done, about, remark, offers, affected, kept }) {
  const asides = [remark, kept.length && `meanwhile, by someone else’s change, ${kept.join("; ")}`];
  const lead = plan.offers ? approval(Number(plan.offers), offers, done) : done;
  const said = [lead, ...asides.filter(Boolean).map(sentence)];
  try {
    const [now, telling] = await Promise.all([
      about && whereItStands(about, plan.event === "event.undone"),
      toTell(affected),
    ]);
    return { text: [...said, now, telling.text].filter(Boolean).join(" "), link: telling.link };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    const unknown = "What followed could not be read: look at the page again.";
    return { text: [...said, unknown].join(" ") };
  }
}
