// Dates, places and where a case stands, worded as the pages word them.
import { count, element } from "./dom.js";

const DAY_MS = 86400000;
const WEEKDAYS = ["Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"];
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

export function day(iso) {
  const date = new Date(iso);
  const thisYear = document.getElementById("today")?.dataset.date.startsWith(iso.slice(0, 4));
  const parts = [WEEKDAYS[date.getUTCDay()], date.getUTCDate(), MONTHS[date.getUTCMonth()]];
  return [...parts, ...(thisYear ? [] : [date.getUTCFullYear()])].join(" ");
}

const dateOf = (place) => place.operation_date ?? place.date;
const when = (place) => day(dateOf(place)) + (place.start ? ` at ${place.start}` : "");

/** To follow a case's id. */
export function standing({ status, assumed, booking, offer }) {
  if (assumed) return "is assumed to be done";
  if (status === "completed" || status === "withdrawn") return `is ${status}`;
  if (status === "awaiting_outcome") return `awaits the outcome of ${when(booking)}`;
  const offered = offer && `${offer.accepted ? "has agreed to" : "is offered"} ${when(offer)}`;
  const parts = [booking && `is booked for ${when(booking)}`, offered].filter(Boolean);
  return parts.join(" and ") || (status === "review" ? "is in review, with no date" : "has no date");
}

function placeCell(label, place, ...more) {
  const where = place && [place.room, place.start].filter(Boolean).join(", ");
  const parts = place ? [day(dateOf(place)), ...more, element("small", {}, where)] : ["No date"];
  return element("td", { "data-label": label }, ...parts);
}

function shift(before, after) {
  const days = before && after && (new Date(dateOf(after)) - new Date(dateOf(before))) / DAY_MS;
  if (!days) return [];
  const text = `${count(Math.abs(days), "day")} ${days > 0 ? "later" : "earlier"}`;
  return [" ", element("span", { class: `tag ${days > 0 ? "warn" : "go"}` }, text)];
}

/** Who, from what, to what. Those who are left with no date come first. */
export function affectedTable(affected) {
  const rows = affected
    .toSorted((a, b) => Boolean(a.after) - Boolean(b.after))
    .map(({ case_id, before, after }) =>
      element(
        "tr",
        {},
        element("th", { scope: "row" }, case_id),
        placeCell("Now", before),
        placeCell("After", after, ...shift(before, after)),
      ),
    );
  const headings = ["Case", "Now", "After the change"].map((text) => element("th", {}, text));
  const head = element("thead", {}, element("tr", {}, ...headings));
  return element("table", { class: "stacks" }, head, element("tbody", {}, ...rows));
}

export function tally(affected) {
  const lost = affected.filter(({ after }) => !after).length;
  const moved = affected.length - lost;
  const parts = [
    lost && `${count(lost, "patient")} would lose their date`,
    moved && `${count(moved, "patient")} would have another date, time or room`,
  ];
  return `${parts.filter(Boolean).join(", and ")}.`;
}
