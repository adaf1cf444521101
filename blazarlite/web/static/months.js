// Choosing a month, as budgets and statements count it: in UTC, and written as 2027-03.

import { update } from "./dom.js";
import { optionsOf } from "./fields.js";
import { now, toApi } from "./time.js";

const MONTH = new Intl.DateTimeFormat(undefined, {
  year: "numeric",
  month: "long",
  timeZone: "UTC",
});
const MONTHS_BACK = 36;
const MONTHS_AHEAD = 12;

const monthStart = (date, later) =>
  new Date(Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + later));
const monthOf = (date) => toApi(date).slice(0, 7);
const startOf = (month) => new Date(`${month}-01T00:00:00Z`);

export const monthName = (month) => MONTH.format(startOf(month));

/** The month that an address gives, or else this one. */
export const monthOrThis = (text) => (/^\d{4}-(0[1-9]|1[0-2])$/.test(text) ? text : monthOf(now()));

export const monthWindow = (month) => ({
  start_date: toApi(startOf(month)),
  end_date: toApi(monthStart(startOf(month), 1)),
});

export function offerMonths(select, chosen) {
  const usual = Array.from({ length: MONTHS_AHEAD + 1 + MONTHS_BACK }, (_, index) =>
    monthOf(monthStart(now(), MONTHS_AHEAD - index)),
  );
  const months = [...new Set([...usual, chosen])].sort().reverse();
  update(select, optionsOf(months.map((month) => [month, monthName(month)])));
  select.value = chosen;
}
