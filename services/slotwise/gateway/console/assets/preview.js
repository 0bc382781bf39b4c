// No booking or offer is lost or moved before a person has seen whose it is.
import { WentBack } from "./api.js";
import { ask, count, element } from "./dom.js";
import { affectedTable, tally } from "./places.js";

const gist = ({ case_id, before, after }) => JSON.stringify([case_id, before, after]);

/**
 * Returns whom a change affects, once the person has agreed to all of it. `preview` is asked
 * again after each yes, as the list may have changed while they read. `agreed` is what the page
 * itself has shown them.
 */
export async function confirmAffected(preview, agreed = []) {
  for (;;) {
    const affected = await preview();
    const seen = new Set(agreed.map(gist));
    const news = affected.filter((change) => !seen.has(gist(change)));
    if (news.length === 0) return affected;
    const names = news.map((change) => change.case_id).join(", ");
    const warning = `The list changed while you were reading. New or different: ${names}.`;
    const contents = [
      agreed.length ? element("p", { class: "note warn" }, warning) : "",
      element("p", {}, `Nothing has changed yet. ${tally(affected)}`),
      affectedTable(affected),
    ];
    const title = `This affects ${count(affected.length, "patient")}`;
    if (!(await ask(title, contents, { yes: ["Make the change", "danger"] }))) throw new WentBack();
    agreed = affected;
  }
}
