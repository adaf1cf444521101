// The rows: a host each, or a lease each where hosts are hidden.

import { me } from "./api.js";
import { bar, peak, percent } from "./calendar-bars.js";
import { choosable } from "./calendar-choice.js";
import { area, rect, timed, track } from "./calendar-scale.js";
import { badge, counted, el, svg } from "./dom.js";

const ROW = 40;
const MARGIN = 4;
const GAUGE = 10;

const closesHost = ({ kind }) => kind === "maintenance" || kind === "cleaning";

export function hostRow(scale, host) {
  const [entries, fullness] = [host.entries.map(timed), host.fullness.map(timed)];
  const closures = entries.filter(closesHost);
  const bars = [...busyRuns(entries), ...entries.filter(({ lease }) => lease)];
  const lanes = Math.max(1, assignLanes(bars));
  const isShared = [...fullness, ...entries].some(({ share }) => share < 1);
  const foot = isShared ? GAUGE + 1 : MARGIN - 1;
  const crowded = Math.max(7, Math.min(19, Math.floor(152 / lanes)));
  const lane = lanes === 1 ? ROW - MARGIN - foot : crowded;
  const height = MARGIN + lanes * lane + foot;
  const isOut = host.state === "failed" || host.state === "disabled";

  const picture = track(
    scale,
    height,
    { role: "group", "aria-label": host.name },
    host.state === "failed" && scale.present < scale.end && failure(scale, height),
    closures.map((entry) => bar(scale, entry, MARGIN, height - 2 * MARGIN)),
    isShared && gauge(scale, fullness, height - GAUGE),
    bars.map((entry) => bar(scale, entry, MARGIN + entry.lane * lane, lane - 1)),
  );
  if (me.mayWrite && !isOut) {
    const blocked = [...closures, ...fullness.filter(({ share }) => share === 1)];
    choosable(picture, scale, blocked, host.name);
  }
  const { vcpus, gpu } = host.size;
  const notes = [
    counted(vcpus, "vCPU"),
    gpu && counted(gpu, "GPU"),
    isShared && `peak ${percent(peak(fullness))}`,
  ];
  const label = [
    el("span", { title: host.name }, host.name),
    host.state !== "ready" && badge(host.state),
    el("small", {}, notes.filter(Boolean).join(" · ")),
    host.unlisted > 0 && el("small", {}, `${counted(host.unlisted, "more lease")} shown as busy`),
  ];
  return line(`host-${host.id}`, label, picture, host.state);
}

export function leaseRow(scale, entry) {
  const { id, name } = entry.lease;
  const picture = track(scale, ROW, {}, bar(scale, timed(entry), MARGIN, ROW - 2 * MARGIN));
  return line(id, el("span", { title: name }, name), picture);
}

export function newLeaseRow(scale) {
  const picture = track(scale, ROW, { role: "group", "aria-label": "New lease" });
  choosable(picture, scale, []);
  return line("new", [el("span", {}, "New lease"), el("small", {}, "on any host")], picture);
}

const line = (key, label, picture, state = "ready") =>
  el(
    "div",
    { class: `line is-${state}`, "data-row": key },
    el("div", { class: "label" }, label),
    picture,
  );

function failure({ x, present, width }, height) {
  const title = svg("title", {}, "Failed: it takes no bookings until it recovers");
  const box = rect("box", x(present), 0, width - x(present), height);
  return svg("g", { class: "bar failed", "data-look": "failed", role: "img" }, title, box);
}

const gauge = (scale, fullness, top) =>
  svg(
    "g",
    { class: "gauge", "data-look": "gauge", role: "img" },
    svg("title", {}, `Up to ${percent(peak(fullness))} full`),
    area("whole", scale, fullness.map((span) => ({ ...span, share: 1 })), top, GAUGE - 1),
    area("taken", scale, fullness, top, GAUGE - 1),
  );

/** Busy spans that touch make one bar, of which they are the `parts`. */
function busyRuns(entries) {
  const runs = [];
  for (const entry of entries.filter(({ kind }) => kind === "busy")) {
    if (runs.at(-1)?.end !== entry.start) runs.push({ ...entry, parts: [] });
    runs.at(-1).parts.push(entry);
    runs.at(-1).end = entry.end;
  }
  return runs;
}

/** Sorts the bars, gives each the first `lane` that is free, and counts the lanes. */
function assignLanes(bars) {
  const ends = [];
  for (const each of bars.sort((one, other) => one.start - other.start)) {
    const free = ends.findIndex((end) => end <= each.start);
    each.lane = free < 0 ? ends.length : free;
    ends[each.lane] = each.end;
  }
  return ends.length;
}
