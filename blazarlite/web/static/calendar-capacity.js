// Free vCPUs, GPUs and hosts over time.

import { area, timed, track } from "./calendar-scale.js";
import { el, show } from "./dom.js";
import { shown } from "./time.js";

const HEIGHT = 40;
const NAMES = { vcpus: "vCPUs", gpu: "GPUs", hosts: "hosts" };

/** Each of these spans begins where the last one ends, which halves the dates to read. */
export function timedInTurn(spans) {
  spans.forEach((span, index) => timed(Object.assign(span, { start: spans[index - 1]?.end })));
  return spans;
}

export function capacityRows(scale, spans, hasGpus) {
  const wanted = (name) => name !== "gpu" || hasGpus || spans.some(({ free }) => free.gpu);
  return Object.keys(NAMES)
    .filter(wanted)
    .map((name) => capacityRow(scale, spans, name));
}

function capacityRow(scale, spans, name) {
  const lowest = lowestByPixel(scale, spans, name);
  const least = Math.min(...lowest);
  const most = spans.reduce((high, { free }) => Math.max(high, free[name]), 0);
  const changes = [...lowest.keys()].filter((pixel) => lowest[pixel] !== lowest[pixel - 1]);
  const columns = changes.map((pixel, index) => ({
    start: scale.timeAt(pixel),
    end: scale.timeAt(changes[index + 1] ?? scale.width),
    share: most && lowest[pixel] / most,
  }));
  const at = (time) => spans.find(({ end }) => time < end) ?? spans.at(-1);
  const range = [...new Set([least, most])].map((count) => count.toLocaleString()).join(" to ");
  const figure = el("b");
  const note = el("small", {}, range);
  const title = `Free ${NAMES[name]}`;

  function rest() {
    show(figure, scale.hasNow && `${at(scale.present).free[name].toLocaleString()} now`);
    show(note, range);
  }
  function point({ offsetX }) {
    const time = scale.timeAt(offsetX);
    show(figure, at(time).free[name].toLocaleString());
    show(note, shown(new Date(time)));
  }

  rest();
  const attributes = { role: "img", "aria-label": `${title}: ${range}` };
  return el(
    "div",
    { class: "line capacity" },
    el("div", { class: "label" }, el("span", {}, title), figure, note),
    track(
      scale,
      HEIGHT,
      { ...attributes, onpointermove: point, onpointerleave: rest },
      area("free", scale, columns, 5, HEIGHT - 5),
    ),
  );
}

/** So that a short shortage is not lost between two pixels. */
function lowestByPixel({ width, x }, spans, name) {
  const lowest = Array(width).fill(Infinity);
  for (const { start, end, free } of spans) {
    const first = Math.min(x(start), width - 1);
    for (let pixel = first; pixel < Math.max(x(end), first + 1); pixel++) {
      lowest[pixel] = Math.min(lowest[pixel], free[name]);
    }
  }
  return lowest;
}
