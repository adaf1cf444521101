// What was refused or never granted: over time, by what was short, and by project.

import { get, me } from "./api.js";
import { byId, el, empty, svg, table, update } from "./dom.js";
import { optionsOf } from "./fields.js";
import { grouped } from "./grouping.js";
import { follow } from "./loading.js";
import { HEIGHT, WIDTH, drawing, plot } from "./plot.js";
import { loadProjects, offerProjects } from "./projects.js";
import { fromApi, now, toApi } from "./time.js";
import { SIZES, figure, hoursHeading, hoursOf, inUsualOrder, noun } from "./words.js";

const DAY_MS = 86_400_000;
const COLOURS = 6;
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeZone: "UTC" });
const CAUSES = new Map([
  ["hosts", "Too few free hosts"],
  ["size", "No host large enough"],
  ["properties", "Too few matching hosts"],
  ["traits", "Too few hosts with the flavor's traits"],
  ["needs_agent", "Too few hosts with an agent"],
  ["failed_devices", "Devices out of service"],
  ["share", "Beyond the project's share"],
  ["quota", "Held back by a quota"],
]);

function causeOf({ limiting, gpu_model: model, hours }) {
  if (limiting === "gpu") return `Short of ${model ? `${model} GPUs` : "GPUs of any model"}`;
  const other = limiting in hours ? `Short of ${noun(limiting)}` : `The rule ${limiting}`;
  return `${CAUSES.get(limiting) ?? other}${model ? ` (${model})` : ""}`;
}

const total = (rows, unit) => rows.reduce((sum, { hours }) => sum + (hours[unit] ?? 0), 0);

/** The rows of each cause, the largest first. */
const byCause = (rows, unit) =>
  [...grouped(rows, causeOf)].sort(([, a], [, b]) => total(b, unit) - total(a, unit));

function chart(report, unit, causes) {
  const [start, end] = [report.start_date, report.end_date].map(fromApi);
  const x = (date) => ((date - start) / (end - start)) * WIDTH;
  const highest = Math.max(...report.periods.map(({ demand }) => total(demand, unit)));
  const colourOf = (cause) => Math.min(causes.indexOf(cause), COLOURS - 1);
  const column = (period) => {
    const [from, until] = [period.start_date, period.end_date].map(fromApi);
    const parts = byCause(period.demand, unit).filter(([, rows]) => total(rows, unit));
    let y = HEIGHT;
    return parts
      .sort(([a], [b]) => causes.indexOf(a) - causes.indexOf(b))
      .map(([cause, rows]) => {
        const height = (total(rows, unit) / highest) * HEIGHT;
        const words = `${DATE.format(from)}: ${cause}, ${figure(unit, total(rows, unit), 1)} ${hoursOf(unit)}`;
        const box = { x: x(from), y: (y -= height), width: (x(until) - x(from)) * 0.85, height };
        return svg("rect", { class: `cause-${colourOf(cause)}`, ...box }, svg("title", {}, words));
      });
  };
  const [{ start_date: first, end_date: second }] = report.periods;
  const days = Math.round((fromApi(second) - fromApi(first)) / DAY_MS);
  const title = `${hoursHeading(unit)} without room, ${days > 1 ? `in each ${days} days` : "each day"} (UTC)`;
  const named = causes.length > COLOURS ? [...causes.slice(0, COLOURS - 1), "Other causes"] : causes;
  return el(
    "figure",
    {},
    el("figcaption", {}, el("b", {}, title)),
    plot(
      drawing(
        title,
        svg("path", { class: "rule", d: `M0 ${HEIGHT / 2}H${WIDTH}M${Math.round(x(now()))} 0V${HEIGHT}` }),
        report.periods.map(column),
      ),
      (share) => figure(unit, highest * share, 1),
      [start, end - 1].map((date) => DATE.format(date)),
    ),
    el(
      "ul",
      { class: "legend" },
      named.map((cause, index) => el("li", {}, el("span", { class: `swatch cause-${index}` }), cause)),
    ),
  );
}

function tables(rows, unit) {
  const figures = (own) => [
    figure(unit, total(own, unit), 1),
    own.reduce((sum, { requests }) => sum + requests, 0).toLocaleString(),
  ];
  const headings = [hoursHeading(unit), "Requests"];
  const causes = byCause(rows, unit).map(([cause, own]) => [cause, ...figures(own)]);
  const projects = [...rows]
    .sort((a, b) => total([b], unit) - total([a], unit))
    .map((row) => [row.project_id, causeOf(row), ...figures([row])]);
  return [
    el("h2", {}, "By cause"),
    table("By cause", ["Cause", ...headings], causes),
    el("h2", {}, "By project"),
    table("By project", ["Project", "Cause", ...headings], projects),
  ];
}

function question() {
  const query = new URLSearchParams(location.search);
  const days = ["90", "365"].includes(query.get("days")) ? query.get("days") : "30";
  return { days, project: query.get("project") ?? "", unit: query.get("unit") ?? "" };
}

async function load({ days, project }) {
  const start = new Date((Math.floor(now() / DAY_MS) - days) * DAY_MS);
  const query = { start_date: toApi(start), ...(project && { project_id: project }) };
  const [projects, report] = await Promise.all([loadProjects(), get("/demand", query)]);
  return { projects, report };
}

function draw({ projects, report }, asked) {
  const rows = report.demand;
  const names = rows.flatMap(({ hours }) => Object.keys(hours).filter((name) => hours[name]));
  const units = inUsualOrder(names.length ? names : SIZES);
  const unit = [asked.unit, "gpu", ...units].find((name) => units.includes(name));
  offerProjects(byId("project"), projects, asked.project);
  update(byId("unit"), optionsOf(units.map((name) => [name, hoursOf(name)])));
  [byId("days").value, byId("unit").value] = [asked.days, unit];
  const causes = byCause(rows, unit).flatMap(([cause, own]) => (total(own, unit) ? [cause] : []));
  update(
    byId("demand"),
    rows.length
      ? [chart(report, unit, causes), tables(rows, unit)]
      : empty("Nothing that was wanted in this time went without room."),
  );
}

if (me.isAdmin) {
  const refresh = follow({ question, load, draw, regions: [byId("demand")] });
  byId("filter").addEventListener("change", ({ target }) => {
    history.pushState(null, "", `?${new URLSearchParams({ ...question(), [target.id]: target.value })}`);
    refresh();
  });
  addEventListener("popstate", refresh);
  refresh();
}
