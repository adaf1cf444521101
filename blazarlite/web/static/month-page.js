// What the Quota and Costs pages share: a project and a month in the address, and a CSV of them.

import { me, send } from "./api.js";
import { attempt, byId, el, show } from "./dom.js";
import { monthOrThis, offerMonths } from "./months.js";
import { explained } from "./refusal.js";

/** The project and the month that the address asks for. An admin starts with all projects. */
export function question() {
  const query = new URLSearchParams(location.search);
  return {
    project: query.get("project") || (me.isAdmin ? "" : me.project),
    month: monthOrThis(query.get("month")),
  };
}

/** This page's address, with another project or month. */
export const address = (changes) =>
  `${location.pathname}?${new URLSearchParams({ ...question(), ...changes })}`;

/**
 * Keeps the controls and the address in step, and calls `refresh` now and at each change.
 * The button saves the usage that `csvQuery(question)` asks for, in a file named after `csvName`.
 */
export function openMonthPage({ refresh, csvName, csvQuery }) {
  function followAddress() {
    const { project, month } = question();
    offerMonths(byId("month"), month);
    if (me.isAdmin) {
      byId("project").value = project;
      show(byId("done"));
    }
    show(byId("problem"));
    refresh();
  }

  for (const name of ["project", "month"]) {
    byId(name)?.addEventListener("change", ({ target }) => {
      history.pushState(null, "", address({ [name]: target.value }));
      followAddress();
    });
  }
  const download = () => downloadUsage(csvQuery(question()), `${csvName}-${question().month}.csv`);
  byId("csv").addEventListener("click", ({ target }) => attempt(() => explained(download), { button: target }));
  addEventListener("popstate", followAddress);
  followAddress();
}

/** Saves a month's usage as CSV. A plain link could not send the session's key. */
async function downloadUsage(query, fileName) {
  // The bytes begin with the mark by which Excel knows UTF-8, and reading them as text drops that.
  const response = await send("GET", "/usage", { query: { ...query, format: "excel" } });
  el("a", { href: URL.createObjectURL(await response.blob()), download: fileName }).click();
}
