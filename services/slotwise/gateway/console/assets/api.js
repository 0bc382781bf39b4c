// The console changes things through the same API as any other program.

export class Refusal extends Error {
  /** `faults` are `{field, cause}`. */
  constructor(detail, faults = []) {
    super(detail);
    this.faults = faults;
  }
}

export async function call(method, url, body, extraHeaders = {}) {
  const csrf = document.querySelector('meta[name="csrf"]').content;
  const headers = { "X-CSRF-Token": csrf, ...extraHeaders };
  if (body !== undefined && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  let response;
  try {
    response = await fetch(url, { method, headers, body });
  } catch {
    throw new Refusal("Slotwise did not answer, so this may not have been saved. Try again.");
  }
  const answer = await response.json().catch(() => ({}));
  if (response.ok) return answer;
  if (response.status === 401 && csrf) {
    throw new Refusal("You have been signed out. Sign in again in another tab, then try again.");
  }
  throw new Refusal(answer.detail ?? `The server answered ${response.status}.`, answer.errors);
}

/** Send one event to this page's list, and wait for its replanning. Returns any remark on it. */
export async function sendEvent(type, data) {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  const id = [...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  const url = `${document.body.dataset.api}/events?wait=true`;
  const [result] = (await call("POST", url, [{ id, type, data }])).results;
  if (result.status === "rejected") throw new Refusal(result.reason);
  return result.reason;
}
