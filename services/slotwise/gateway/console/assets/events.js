// Sends one event: previewed first, and applied at most once however often its reply is lost.
import { NoReply, Refusal, api, call, insist } from "./api.js";
import { confirmAffected } from "./preview.js";

// What these do to their own case is what was asked for, so only other patients need showing.
const ABOUT_THEIR_OWN_PLACE = [
  "offer.declined",
  "booking.cancelled",
  "case.completed",
  "case.missed",
  "case.withdrawn",
  "event.undone",
];
// Everyone whom a yes moves has agreed to it, and the others move nobody.
const NEVER_PREVIEWED = ["offer.accepted", "case.told", "call.unanswered"];
const FIRST_REFUSAL = /, and rejected: (.*)/s;

// By content, the events whose fate is not known. Sent again, they keep their ids.
const inDoubt = new Map();

const contentOf = (type, { expected_revision, ...data }) => JSON.stringify([type, data]);

function newId() {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return [...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("");
}

async function preview(event, shown, isRepeat) {
  const answer = await call("POST", `${api}/events?preview=true`, [event]);
  const [{ status, reason }] = answer.results;
  // A repeat is refused here if the first try worked. Only sending it can tell.
  if (status === "rejected" && !isRepeat) throw new Refusal(reason);
  const moves = answer.offered.filter((change) => change.before);
  return [...answer.affected, ...moves].filter((change) => !shown.includes(change.case_id));
}

async function post(event) {
  // A place that this frees is kept for a short while, in case it is undone.
  const url = `${api}/events?wait=true&keep_places=true`;
  const [result] = (await insist("POST", url, [event])).results;
  if (result.status !== "duplicate") return result;
  const reason = result.reason?.match(FIRST_REFUSAL)?.[1];
  return { status: reason ? "rejected" : "applied", reason };
}

/**
 * Gives the event's `id`, any `remark` on it, whom it `affected` and how many `offers` it made.
 * `current` gives its data, anew after each question. `about` is its own case, and `shown` the
 * cases whose change the page has shown.
 */
export async function sendEvent(type, current, { about, shown }) {
  if (ABOUT_THEIR_OWN_PLACE.includes(type)) shown = [...shown, about];
  const isPending = () => [...inDoubt.values()].some((doubt) => doubt.about === about);
  let event, isRepeat, affected, result;
  try {
    affected = await confirmAffected(async () => {
      const data = await current();
      const earlier = inDoubt.get(contentOf(type, data));
      [event, isRepeat] = [earlier?.event ?? { id: newId(), type, data }, Boolean(earlier)];
      return NEVER_PREVIEWED.includes(type) ? [] : preview(event, shown, isRepeat);
    });
    result = await post(event);
  } catch (error) {
    if (error instanceof NoReply) inDoubt.set(contentOf(type, event.data), { event, about });
    // That a repeat could not be sent says nothing of the first try.
    const isUnknown = error instanceof Refusal && (isRepeat ?? isPending()) && !error.faults.length;
    throw isUnknown ? new NoReply(error.message) : error;
  }
  // Once the case has moved on, the same words are a new event.
  for (const [key, doubt] of inDoubt) {
    if (doubt.event === event || (about && doubt.about === about)) inDoubt.delete(key);
  }
  if (result.status === "rejected") throw new Refusal(result.reason);
  const remark = result.reason ?? result.warnings?.join("; ");
  return { id: event.id, remark, offers: result.offers, affected };
}
