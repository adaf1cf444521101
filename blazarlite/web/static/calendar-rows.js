// The rows: a host each, and a lease each for those that are shown on no host.

import { me } from "./api.js";
import { bar, peak, percent } from "./calendar-bars.js";
import { choosable } from "./calendar-choice.js";
import { inFreeTime } from "./calendar-free.js";
import { area, line, timed, track } from "./calendar-scale.js";
import { badge, counted, el, svg } from "./dom.js";

const ROW = 40;
const MARGIN = 4;
const GAUGE = 10;
const LABEL_LINE = 15;

const closesHost = ({ kind }) => kind === "maintenance" || kind === "cleaning";

/** With `api.members_see_owners`, another project's lease has an owner, and no name or link. */
const isNamed = ({ lease, user_id: owner }) => Boolean(lease ?? owner);

/** The lines that a host's label has below its size. Only an admin is told other projects' names. */
function remarksOn({ owners, preemptible_only: isOthers, unlisted }) {
  const isOwn = owners.includes(me.project);
  return [
    isOwn && "Your project's own",
    !isOwn && owners.length > 0 && `Owned by ${owners.join(", ")}`,
    isOthers && !owners.length && "Others own it: preemptible only",
    unlisted > 0 && `${counted(unlisted, "more lease")} shown as busy`,
  ].filter(Boolean);
}

export function hostRow(scale, host, cleaningSeconds) {
  const [entries, fullness] = [host.entries.map(timed), host.fullness.map(timed)];
  const closures = entries.filter(closesHost);
  const bars = [...busyRuns(entries), ...entries.filter(isNamed)];
  const lanes = Math.max(1, assignLanes(bars));
  const isShared = [...fullness, ...entries].some(({ share }) => share < 1);
  const foot = isShared ? GAUGE + 1 : MARGIN - 1;
  const crowded = Math.max(7, Math.min(19, Math.floor(152 / lanes)));
  const lane = lanes === 1 ? ROW - MARGIN - foot : crowded;
  const remarks = remarksOn(host);
  const height = Math.max(MARGIN + lanes * lane + foot, ROW + remarks.length * LABEL_LINE);
  const outages = host.outages.map((outage) => timed({ ...outage, kind: outage.state }));
  // The state is the present one, which says nothing of a period that is over.
  const state = scale.end > scale.present || host.state === "deleted" ? host.state : "ready";

  const picture = track(
    scale,
    height,
    { role: "group", "aria-label": host.name },
    outages.map((outage) => bar(scale, outage, 0, height)),
    closures.map((entry) => bar(scale, entry, MARGIN, height - 2 * MARGIN)),
    isShared && gauge(scale, fullness, height - GAUGE),
    bars.map((entry) => bar(scale, entry, MARGIN + entry.lane * lane, lane - 1)),
  );
  if (me.mayWrite && ["ready", "maintenance"].includes(host.state)) {
    const [room, idle] = [host.room.map(timed), host.idle.map(timed)];
    const cleaning = cleaningSeconds * 1000;
    choosable(picture, scale, inFreeTime(scale, { host: host.name, room, idle, cleaning }));
  }
  const { vcpus, gpu } = host.size;
  const notes = [
    counted(vcpus, "vCPU"),
    gpu && counted(gpu, "GPU"),
    isShared && `peak ${percent(peak(fullness))}`,
  ];
  const label = [
    el("span", { title: host.name }, host.name),
    state !== "ready" && badge(state),
    el("small", {}, notes.filter(Boolean).join(" · ")),
    remarks.map((text) => el("small", { title: text }, text)),
  ];
  return line(`host-${host.id}`, `is-${state}`, label, picture);
}

export function leaseRow(scale, entry) {
  const { id, name, queue_position: place } = entry.lease;
  const picture = track(scale, ROW, {}, bar(scale, timed(entry), MARGIN, ROW - 2 * MARGIN));
  const label = [el("span", { title: name }, name), place && el("small", {}, `No. ${place} in the queue`)];
  return line(id, "lease", label, picture);
}

export function newLeaseRow(scale) {
  const picture = track(scale, ROW, { role: "group", "aria-label": "New lease" });
  choosable(picture, scale, inFreeTime(scale, { room: [scale] }));
  const label = [el("span", {}, "New lease"), el("small", {}, "on any host")];
  return line("new", "lease", label, picture);
}

const gauge = (scale, fullness, top) =>
  svg(
    "g",
    { class: "gauge", "data-look": "gauge", role: "img" },
    svg("title", {}, `Up to ${percent(peak(fullness))} full`),
    area("whole", scale, fullness.map((span) => ({ ...span, share: 1 })), top, GAUGE - 1),
    area("taken", scale, fullness, top, GAUGE - 1),
  );

const isAllPreemptible = ({ share, reclaimable }) => reclaimable >= share;

/** Busy spans that touch and look alike make one bar, of which they are the `parts`. */
function busyRuns(entries) {
  const runs = [];
  for (const entry of entries.filter((entry) => entry.kind === "busy" && !isNamed(entry))) {
    const goesOn = runs.at(-1)?.end === entry.start && isAllPreemptible(runs.at(-1)) === isAllPreemptible(entry);
    if (!goesOn) runs.push({ ...entry, parts: [] });
    runs.at(-1).parts.push(entry);
    runs.at(-1).end = entry.end;
  }
  return runs;
}

/** Sorts the bars, gives each the first `lane` that is free, and counts the lanes. */
function assignLanes(bars) {
  const ends = [];
  for (const entry of bars.sort((one, other) => one.start - other.start)) {
    const free = ends.findIndex((end) => end <= entry.start);
    entry.lane = free < 0 ? ends.length : free;
    ends[entry.lane] = entry.end;
  }
  return ends.length;
}
