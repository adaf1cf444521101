// The API speaks UTC, and people see and type their own zone.

export const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;

const serverLead = document.body.dataset.now * 1000 - Date.now();

/** By the server's clock, which is the one that starts leases. */
export const now = () => new Date(Date.now() + serverLead);

export const fromApi = (text) => new Date(`${text.slice(0, 19).replace(" ", "T")}Z`);

export const toApi = (date) => `${date.toISOString().slice(0, 19)}Z`;

const PARTS = {
  weekday: "short",
  year: "numeric",
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
  timeZoneName: "short",
};
const FULL = new Intl.DateTimeFormat(undefined, PARTS);
const EXACT = new Intl.DateTimeFormat(undefined, { ...PARTS, second: "2-digit" });

/** From a Date or one of the API's. */
export const shown = (date) => FULL.format(date instanceof Date ? date : fromApi(date));

/** With its seconds, if it has any. */
export const shownExactly = (date) => (date.getSeconds() ? EXACT : FULL).format(date);

export const later = (date, seconds) => new Date(date.getTime() + seconds * 1000);

export const secondsBetween = (start, end) => Math.round((end - start) / 1000);

/** The value of a datetime-local input. */
export const toInput = (date) =>
  new Date(date - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);

export function fromInput(value) {
  const date = new Date(value);
  if (toInput(date) !== value.slice(0, 16)) {
    throw new Error(`The clocks skip ${value.replace("T", " ")} in ${zone}. Choose another time.`);
  }
  return date;
}
