// Calls of the HTTP API, signed by the cookie.

/** Who has signed in. It only decides what is offered: the API enforces the roles. */
export const me = {
  project: document.body.dataset.project,
  user: document.body.dataset.user,
  isAdmin: document.body.dataset.role === "admin",
  mayWrite: document.body.dataset.role !== "reader",
};

/** The API's error document, as `error.document`. */
export class Refused extends Error {
  constructor(document) {
    super(document.error_message);
    this.document = document;
  }
}

/** `path` follows /v1. Entries of `query` that are null or empty are left out. */
export async function call(method, path, { query = {}, body, headers } = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  const response = await fetch(`/v1${path}?${new URLSearchParams(given)}`, {
    method,
    headers: { "X-Requested-With": "fetch", ...headers },
    body: JSON.stringify(body),
    cache: "no-store",
  }).catch(() => {
    throw new Error("The server cannot be reached. Try again in a moment.");
  });
  if (response.status === 401) {
    const next = location.pathname + location.search;
    location.assign(`/ui/sign-in?${new URLSearchParams({ next })}`);
  }
  if (response.status === 204) return {};
  const document = await response.json().catch(() => {
    throw new Error(`The server answered with status ${response.status}. Try again in a moment.`);
  });
  if (!response.ok) throw new Refused(document);
  return document;
}

export const get = (path, query) => call("GET", path, { query });

/** Wraps `load`, so that the answer to a call never arrives once a later call has been made. */
export function latestOnly(load) {
  let calls = 0;
  return async (...given) => {
    const number = ++calls;
    const loading = load(...given);
    await Promise.allSettled([loading]);
    return number === calls ? loading : new Promise(() => {});
  };
}
