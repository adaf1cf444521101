// What the calendar shows, which the address holds.

import { STEPS } from "./calendar-period.js";
import { now, toInput } from "./time.js";

/** Comes before a property's name, as in `where.rack=r1`. */
export const WHERE = "where.";

export const dayText = (date) => toInput(date).slice(0, 10);

/** What makes no sense counts as not given. */
export function readState() {
  const given = new URLSearchParams(location.search);
  const [view, holding] = [given.get("view"), given.get("holding")];
  const date = new Date(`${given.get("date")}T12:00`);
  return {
    view: Object.hasOwn(STEPS, view) ? view : "week",
    date: isNaN(date) ? now() : date,
    page: /^[1-9]\d{0,5}$/.test(given.get("page")) ? Number(given.get("page")) : 1,
    name: given.get("name") ?? "",
    holding: holding === "mine" || holding === "anything" ? holding : "",
    where: [...given]
      .filter(([key]) => key.startsWith(WHERE))
      .map(([key, value]) => [key.slice(WHERE.length), value]),
  };
}

/** Null takes an entry out. */
export function writeState(changes, { replace = false } = {}) {
  const url = new URL(location);
  for (const [key, value] of Object.entries(changes)) {
    if (value === null) url.searchParams.delete(key);
    else url.searchParams.set(key, value);
  }
  if (url.href !== location.href) history[replace ? "replaceState" : "pushState"](null, "", url);
}

export const filterOf = ({ where }) =>
  where.length
    ? JSON.stringify(["and", ...where.map(([key, value]) => ["==", `$${key}`, value])])
    : "";
