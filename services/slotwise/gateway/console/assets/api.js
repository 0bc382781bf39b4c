// The console changes things through the same API as any other program.

const TIMEOUT_MS = 130000;
const RETRY_PAUSES_MS = [300, 1500];

/** Nothing was changed. */
export class Refusal extends Error {
  title = "There is a problem";

  /** `faults` are `{field, cause}`. */
  constructor(detail, faults = [], status = null) {
    super(detail);
    Object.assign(this, { faults, status });
  }
}

/** The request may or may not have taken effect. */
export class NoReply extends Refusal {
  title = "It is not known whether this was saved";
}

/** The person has signed in again in another tab, which changed the guard against forgery. */
class OldSession extends Refusal {}

/** The person was asked, and chose not to go on. */
export class WentBack extends Error {}

export const api = document.body.dataset.api;
export const here = api.replace("/v1/", "/console/");

const csrfTag = document.querySelector('meta[name="csrf"]');

export async function call(...request) {
  try {
    return await callOnce(...request);
  } catch (error) {
    if (!(error instanceof OldSession)) throw error;
  }
  const me = await callOnce("GET", "/v1/me");
  csrfTag.content = me.csrf_token;
  document.querySelector(".account .who").textContent = me.name;
  return callOnce(...request);
}

async function callOnce(method, url, body, extraHeaders = {}) {
  const csrf = csrfTag.content;
  const headers = { "X-CSRF-Token": csrf, ...extraHeaders };
  if (body !== undefined && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  let response, answer;
  try {
    response = await fetch(url, { method, headers, body, signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (response.ok) return response.status === 204 ? {} : await response.json();
    answer = await response.json().catch(() => ({}));
  } catch {
    // Handled below, with a server that failed halfway.
  }
  if (!answer || response.status >= 500) {
    const cause = answer?.detail ?? "Slotwise did not answer";
    if (method === "GET" || url.includes("preview=true")) throw new Refusal(`${cause}. Try again.`);
    throw new NoReply(`${cause}. Reload the page to see, before you try again.`);
  }
  if (response.status === 401 && csrf) {
    throw new Refusal("You have been signed out. Sign in again in another tab, then try again.");
  }
  if (answer.code === "csrf") throw new OldSession("Your sign-in has just changed. Try again.");
  const detail = answer.detail ?? `The server answered ${response.status}.`;
  throw new Refusal(detail, answer.errors, response.status);
}

/** For a request that does no harm twice: if its reply is lost, it finds out by asking again. */
export async function insist(...request) {
  for (const [tries, pause] of [0, ...RETRY_PAUSES_MS].entries()) {
    if (pause) await new Promise((resume) => setTimeout(resume, pause));
    try {
      return await call(...request);
    } catch (error) {
      // That a repeat was turned away says nothing of the first try.
      if (!(error instanceof NoReply) && tries === 0) throw error;
    }
  }
  throw new NoReply("Slotwise did not answer. Send it again to find out: it never counts twice.");
}

/** An open or closed case, or null if the list has none of that id. */
export async function findCase(id) {
  try {
    return await call("GET", `${api}/cases/${encodeURIComponent(id)}`);
  } catch (error) {
    if (error.status === 404) return null;
    throw error;
  }
}
