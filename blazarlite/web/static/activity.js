// Measured use: a lease's over time, and that of projects or users beside what they booked.

import { el, svg, table } from "./dom.js";
import { HEIGHT, WIDTH, drawing, plot } from "./plot.js";
import { fromApi, now, shown } from "./time.js";
import { figure, hoursOf, inUsualOrder, resource } from "./words.js";

const PERCENT = new Intl.NumberFormat(undefined, { style: "percent" });
const MOMENT = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
});

const hours = (name, count) => figure(name, count, count < 10 ? 2 : 1);

function useWords(name, { used_hours: used, measured_hours: measured }) {
  const words = `${hours(name, used[name])} ${hoursOf(name)} used`;
  if (!measured[name]) return words;
  const share = PERCENT.format(used[name] / measured[name]);
  return `${words}, ${share} of the ${hours(name, measured[name])} measured`;
}

const legend = (unmeasured) =>
  el(
    "ul",
    { class: "legend muted" },
    Object.entries({ used: "In use", measured: "Measured, not in use", unmeasured }).map(
      ([kind, words]) => el("li", {}, el("span", { class: `swatch ${kind}` }), words),
    ),
  );

function timeChart(name, activity, start, end) {
  const samples = activity.samples[name].filter(({ utilization }) => utilization !== undefined);
  const x = (date) => (((fromApi(date) - start) / (end - start)) * WIDTH).toFixed(2);
  // One path for all samples, as boxes side by side would show seams.
  const area = (kind, share) => {
    const box = (sample) => {
      const top = (HEIGHT * (1 - Math.min(1, share(sample)))).toFixed(1);
      return `M${x(sample.start_date)} ${HEIGHT}V${top}H${x(sample.end_date)}V${HEIGHT}Z`;
    };
    return svg("path", { class: kind, d: samples.map(box).join("") });
  };
  const { label } = resource(name);
  const latest = samples.at(-1);
  const chart =
    latest &&
    plot(
      drawing(
        `${label} in use over time, last ${PERCENT.format(latest.utilization)} at ${shown(latest.end_date)}`,
        area("measured", () => 1),
        area("used", ({ utilization }) => utilization),
        svg("path", { class: "rule", d: `M0 ${HEIGHT / 2}H${WIDTH}` }),
      ),
      (share) => PERCENT.format(share),
      [start, end].map((date) => MOMENT.format(date)),
    );
  return el("figure", {}, el("figcaption", {}, el("b", {}, label), " ", useWords(name, activity)), chart);
}

/** A chart for each resource, from the lease's start until now. Empty if nothing was measured. */
export function leaseCharts(lease, activity) {
  const names = inUsualOrder(Object.keys(activity.samples)).reverse();
  if (!names.length) return [];
  const lastSamples = names.map((name) => fromApi(activity.samples[name].at(-1).end_date));
  const end = new Date(Math.max(Math.min(now(), fromApi(lease.end_date)), ...lastSamples));
  const start = fromApi(lease.start_date);
  return [names.map((name) => timeChart(name, activity, start, end)), legend("Not measured")];
}

/** The same samples in figures, the newest first. */
export const sampleTables = ({ samples }) =>
  Object.entries(samples).map(([name, own]) => {
    const { label } = resource(name);
    const hasMemory = own.some((sample) => "memory_mb" in sample);
    const row = ({ start_date: start, utilization, used_hours: used, memory_mb: memory }) => [
      MOMENT.format(fromApi(start)),
      utilization === undefined ? `${hours(name, used)} ${hoursOf(name)}` : PERCENT.format(utilization),
      ...(hasMemory ? [memory === undefined ? "" : `${figure("memory_mb", memory, 1)} GB`] : []),
    ];
    const headings = ["From", `${label} in use`, ...(hasMemory ? ["Memory of each"] : [])];
    return table(`${label} in use`, headings, own.map(row).reverse());
  });

/** For each measured resource, a bar for each row of the usage that has booked or used it. */
export function usageCharts(usage, nameOf) {
  const names = inUsualOrder(usage.flatMap((row) => Object.keys(row.used_hours ?? {}))).reverse();
  const chart = (name) => {
    const length = (row) => Math.max(row.hours[name] ?? 0, row.used_hours?.[name] ?? 0);
    const rows = usage.filter((row) => length(row) > 0);
    const longest = Math.max(...rows.map(length));
    const bar = (row) => {
      const box = (kind, counts) =>
        svg("rect", { class: kind, width: ((counts?.[name] ?? 0) / longest) * WIDTH, height: HEIGHT });
      const isMeasured = name in (row.used_hours ?? {});
      const words = `${isMeasured ? useWords(name, row) : "Not measured"}; ${hours(name, row.hours[name] ?? 0)} booked`;
      const shapes = [box("measured", row.measured_hours), box("used", row.used_hours), box("booked", row.hours)];
      const picture = drawing(null, shapes);
      // The words beside it say all that it shows.
      picture.ariaHidden = "true";
      return el("li", {}, el("b", {}, nameOf(row)), picture, el("span", { class: "muted" }, words));
    };
    const title = el("h3", {}, `${hoursOf(name)}, used and booked`);
    return [title, el("ul", { class: "use-bars" }, rows.map(bar))];
  };
  return names.length > 0 && [names.map(chart), legend("Booked, not measured")];
}
