// The rates, and a month's statement by project, user and lease.

import { actionsOf } from "./actions.js";
import { get, me } from "./api.js";
import { creditFigure, credits } from "./credits.js";
import { byId, counted, el, empty, svg, table, update } from "./dom.js";
import { grouped } from "./grouping.js";
import { follow } from "./loading.js";
import { address, openMonthPage, question } from "./month-page.js";
import { monthName, monthWindow } from "./months.js";
import { loadProjects, noSuchProject, offerProjects } from "./projects.js";
import { editRates, rateTable } from "./rate-editing.js";
import { hourAmounts } from "./words.js";

const MOST_BARS = 20;
const MOST_LEASES = 200;
/** In one bar. The last stands for all the rest. */
const MOST_PARTS = 12;

const usageQuery = ({ project, month }, groupBy) => ({ ...monthWindow(month), project_id: project, group_by: groupBy });

const total = (rows) => rows.reduce((sum, row) => sum + (row.credits ?? 0), 0);
const dearestFirst = (rows) => [...rows].sort((a, b) => total([b]) - total([a]));
const leaseName = (row) => row.lease_name || "A pruned lease";

/** A bar for each project, in parts for its users, or for each user, in parts for their leases. */
function chart(rows, project) {
  const [nameOf, partOf, parts] = project
    ? [(row) => row.user_id, leaseName, "lease"]
    : [(row) => row.project_id, (row) => row.user_id, "user"];
  const groups = [...grouped(rows.filter((row) => row.credits), nameOf)].sort(([, a], [, b]) => total(b) - total(a));
  if (!groups.length) return null;
  const longest = total(groups[0][1]);
  const bar = ([name, own]) => {
    const sorted = dearestFirst(own);
    const rest = sorted.length > MOST_PARTS ? sorted.splice(MOST_PARTS - 1) : [];
    const pieces = sorted.map((row) => [partOf(row), row.credits]);
    if (rest.length) pieces.push([counted(rest.length, `other ${parts}`), total(rest)]);
    let x = 0;
    const boxes = pieces.map(([label, cost]) => {
      const box = { x, width: (cost / longest) * 1000, height: 1 };
      x += box.width;
      return svg("rect", box, svg("title", {}, `${label}: ${credits(cost)}`));
    });
    return el(
      "li",
      {},
      el("b", {}, project ? name : el("a", { href: address({ project: name }) }, name)),
      // The words beside it, and the table, say all that it shows.
      svg("svg", { viewBox: "0 0 1000 1", preserveAspectRatio: "none", "aria-hidden": "true" }, boxes),
      el("span", { class: "muted" }, `${credits(total(own))}, ${counted(own.length, parts)}`),
    );
  };
  const title = `Credits by ${project ? "user, in parts for their leases" : "project, in parts for its users"}`;
  return [
    el("h3", {}, title),
    el("ul", { class: "use-bars cost-bars" }, groups.slice(0, MOST_BARS).map(bar)),
    groups.length > MOST_BARS && el("p", { class: "muted" }, `These are the ${MOST_BARS} dearest of ${groups.length}.`),
  ];
}

function lines(rows, project) {
  const lease = (row) =>
    row.lease_name ? el("a", { href: `/ui/leases/${row.lease_id}` }, row.lease_name) : leaseName(row);
  const cells = (row) => [
    project ? lease(row) : el("a", { href: address({ project: row.project_id }) }, row.project_id),
    row.user_id,
    creditFigure(row.credits ?? 0),
    hourAmounts(row.hours),
  ];
  const headings = [project ? "Lease" : "Project", "User", "Credits", "Booked"];
  return [
    table("Statement", headings, dearestFirst(rows).slice(0, MOST_LEASES).map(cells)),
    rows.length > MOST_LEASES &&
      el("p", { class: "muted" }, `These are the ${MOST_LEASES} dearest of ${rows.length.toLocaleString()}. The CSV has them all.`),
  ];
}

function statement({ usage, owed }, { project, month }) {
  if (!usage.length) return empty(`Nothing is booked in ${monthName(month)}.`);
  const missing = total(owed ?? []);
  return [
    el("p", { id: "total" }, el("b", {}, credits(total(usage))), ` in ${monthName(month)}`),
    missing > 0 && el("p", {}, `This leaves out ${credits(missing)} for missing slots, which a budget counts.`),
    chart(usage, project),
    lines(usage, project),
  ];
}

async function load(asked) {
  const projects = await loadProjects();
  if (asked.project && !projects.includes(asked.project)) return { projects };
  return { projects, report: await get("/usage", usageQuery(asked, asked.project ? "lease" : "user")) };
}

const refresh = follow({
  question,
  load,
  draw({ projects, report }, asked) {
    if (me.isAdmin) offerProjects(byId("project"), projects, asked.project);
    const absence = noSuchProject(projects, asked.project, (project) => address({ project }));
    update(byId("statement"), absence || statement(report, asked));
  },
  regions: [byId("statement")],
});
const refreshRates = follow({
  load: () => get("/rates"),
  draw: (rates) => update(byId("rates"), rateTable(rates)),
  regions: [byId("rates")],
});

actionsOf(refreshRates, byId("rates")).attach(byId("edit"), editRates);
openMonthPage({ refresh, csvName: "statement", csvQuery: (asked) => usageQuery(asked, "lease") });
refreshRates();
