// A project's quota, and its usage in a month. An admin starts with the usage of every project.

import { actionsOf } from "./actions.js";
import { usageCharts } from "./activity.js";
import { get, me } from "./api.js";
import { byId, el, empty, table, update } from "./dom.js";
import { follow } from "./loading.js";
import { address, openMonthPage, question } from "./month-page.js";
import { monthName, monthWindow } from "./months.js";
import { loadProjects, noSuchProject, offerProjects } from "./projects.js";
import { DEFAULT, editQuota, removeQuota } from "./quota-editing.js";
import { limitCards } from "./quota-limits.js";
import { figure, hourAmounts, hoursHeading, inUsualOrder } from "./words.js";

const usageQuery = ({ project, month }) => ({
  ...monthWindow(month),
  ...(project && { project_id: project, group_by: "user" }),
});

const totalHours = (rows) =>
  Object.fromEntries(
    Object.keys(rows[0].hours).map((name) => [
      name,
      rows.reduce((sum, row) => sum + row.hours[name], 0),
    ]),
  );

function usageTable(usage, project) {
  const names = inUsualOrder(Object.keys(usage[0].hours));
  const figures = (hours) => names.map((name) => figure(name, hours[name], 1));
  const who = ({ project_id, user_id }) =>
    project ? user_id : el("a", { href: address({ project: project_id }) }, project_id);
  const rows = usage.map((row) => [who(row), ...figures(row.hours)]);
  if (usage.length > 1) {
    rows.push(["Total", ...figures(totalHours(usage))].map((text) => el("b", {}, text)));
  }
  const headings = names.map(hoursHeading);
  return table("Usage", [project ? "User" : "Project", ...headings], rows);
}

function drawUsage({ usage, owed }, { project, month }) {
  const nothing = empty(
    `Nothing is booked in ${monthName(month)}. Choose another month, or `,
    el("a", { href: "/ui/" }, "find a time in the calendar"),
    ".",
  );
  const missing = owed && hourAmounts(totalHours(owed));
  update(
    byId("usage"),
    usage.length ? usageTable(usage, project) : nothing,
    missing && el("p", {}, `This leaves out ${missing} of missing slots, which a budget counts.`),
  );
  update(byId("use"), usageCharts(usage, (row) => row.user_id ?? row.project_id));
}

function drawLimits(quota) {
  const users = byId("limits").querySelectorAll("details");
  const isOpen = new Map([...users].map(({ dataset, open }) => [dataset.user, open]));
  update(byId("limits"), quota && limitCards(quota, isOpen, me.isAdmin && buttonsFor(quota)));
}

const buttonsFor = ({ project_id: project, source }) => [
  action("edit", "Edit limits", null, () => editQuota(project)),
  source === project && action("remove", "Remove the quota", null, () => removeQuota(project)),
];

async function load(asked) {
  const { project } = asked;
  const projects = [...(await loadProjects()), ...(me.isAdmin ? [DEFAULT] : [])];
  if (project && !projects.includes(project)) return { projects };
  const [limits, report] = await Promise.all([
    project && get(`/quotas/${encodeURIComponent(project)}`),
    project !== DEFAULT && get("/usage", usageQuery(asked)),
  ]);
  return { projects, quota: limits.quota, report };
}

const refresh = follow({
  question,
  load,
  draw({ projects, quota, report }, asked) {
    if (me.isAdmin) offerProjects(byId("project"), projects, asked.project);
    const absence = noSuchProject(projects, asked.project, (project) => address({ project }));
    if (absence) update(byId("limits"), absence);
    else drawLimits(quota);
    if (report) drawUsage(report, asked);
    byId("usage-card").hidden = !report;
  },
  regions: [byId("limits"), byId("usage"), byId("use")],
});
const { action } = actionsOf(refresh, byId("limits"));

openMonthPage({ refresh, csvName: "usage", csvQuery: usageQuery });
