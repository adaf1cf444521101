// Choosing a free span on a row, by dragging or with keys, and taking it to the booking form.

import { during } from "./calendar-bars.js";
import { MINUTE, STEPS, marks } from "./calendar-period.js";
import { rect } from "./calendar-scale.js";
import { byId, show } from "./dom.js";
import { now, toApi } from "./time.js";

const DRAG_PIXELS = 6;

const marker = rect("chosen", 0, 1, 0, 0);
/** `{ row, start, end }`, or null. */
let choice = null;
/** `{ row, from }` while a pointer is down, with the free `steps` once it drags, or null. */
let press = null;
let hasDragged = false;

export const isChoosing = () => Boolean(choice || press);

export function cancel() {
  choice = press = null;
  marker.remove();
  show(byId("choice"));
}

/** `blocked` are the spans without room. Without a `host`, the form is left to find one. */
export function choosable(picture, scale, blocked, host) {
  if (scale.end <= scale.present) return;
  const row = { picture, scale, blocked, host };
  picture.classList.add("choosable");
  picture.setAttribute("tabindex", 0);
  picture.setAttribute("aria-describedby", "help");
  picture.dataset.key = "track";
  picture.addEventListener("pointerdown", (event) => {
    hasDragged = false;
    if (event.button === 0 && event.isPrimary) press = { row, from: pixelOf(row, event) };
  });
  picture.addEventListener("keydown", (event) => event.target === picture && onKey(row, event));
  picture.addEventListener("focusout", () => press || cancel());
}

const pixelOf = ({ picture }, { clientX }) => clientX - picture.getBoundingClientRect().left;

/** The row's free time still to come, cut at every step. */
function freeSteps({ scale, blocked }) {
  // The form takes whole minutes.
  const edges = blocked.flatMap(({ start, end }) => [
    Math.floor(start / MINUTE) * MINUTE,
    Math.ceil(end / MINUTE) * MINUTE,
  ]);
  const stops = marks(scale, STEPS[scale.view]);
  const present = +now();
  const first = marks(scale, STEPS.day).find((time) => time > present);
  const cuts = [...new Set([first, ...stops, ...edges])]
    .filter((time) => first <= time && time <= scale.end)
    .sort((one, other) => one - other);
  return cuts
    .slice(1)
    .map((end, index) => ({ start: cuts[index], end }))
    .filter((step) => !blocked.some(({ start, end }) => start < step.end && end > step.start));
}

/** The free steps from one time towards another, as far as the first obstacle. */
function spanBetween(steps, from, to) {
  const [low, high] = [Math.min(from, to), Math.max(from, to)];
  const met = steps.filter(({ start, end }) => start < high && end > low);
  if (to < from) met.reverse();
  let span = met[0];
  for (const { start, end } of met) {
    if (start === span.end) span = { ...span, end };
    else if (end === span.start) span = { ...span, start };
  }
  return span;
}

function choose(row, span) {
  choice = span && { row, start: span.start, end: span.end };
  if (!span) {
    marker.remove();
    show(byId("choice"), "Nothing can be booked there.");
    return;
  }
  const { picture, scale, host } = row;
  marker.setAttribute("x", scale.x(span.start));
  marker.setAttribute("width", Math.max(2, scale.x(span.end) - scale.x(span.start)));
  marker.setAttribute("height", picture.getAttribute("height") - 2);
  picture.append(marker);
  show(byId("choice"), `Book ${host ?? "any host"}: ${during(span)}`);
}

function openForm() {
  const { row, start, end } = choice;
  const query = new URLSearchParams({ start: toApi(new Date(start)), end: toApi(new Date(end)) });
  if (row.host) query.set("host", row.host);
  cancel();
  location.assign(`/ui/book?${query}`);
}

function onKey(row, event) {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const way = { ArrowLeft: -1, ArrowRight: 1, Enter: 0 }[event.key];
  if (way === undefined) return;
  event.preventDefault();
  const steps = freeSteps(row);
  if (!choice) return choose(row, steps[0]);
  if (!way) return openForm();
  const { start, end } = choice;
  if (event.shiftKey) {
    const last = steps[steps.findIndex((step) => step.end === end) + way];
    if (last?.end > start) choose(row, spanBetween(steps, start, last.end));
  } else {
    const first = steps[steps.findIndex((step) => step.start === start) + way];
    const count = steps.filter((step) => start <= step.start && step.end <= end).length;
    const last = steps[steps.indexOf(first) + count - 1] ?? steps.at(-1);
    if (first) choose(row, spanBetween(steps, first.start, last.end));
  }
}

addEventListener("pointermove", (event) => {
  if (!press || !event.isPrimary) return;
  const { row, from } = press;
  const to = pixelOf(row, event);
  if (!press.steps && Math.abs(to - from) < DRAG_PIXELS) return;
  hasDragged = true;
  press.steps ??= freeSteps(row);
  choose(row, spanBetween(press.steps, row.scale.timeAt(from), row.scale.timeAt(to)));
});
addEventListener("pointerup", () => {
  if (press) (press.steps && choice ? openForm : cancel)();
});
// The browser sends this when a touch turns out to be scrolling.
addEventListener("pointercancel", cancel);
addEventListener("keydown", ({ key }) => key === "Escape" && cancel());

// A drag may begin on a lease's link, which is then neither followed nor carried off.
byId("rows").addEventListener("dragstart", (event) => event.preventDefault());
byId("rows").addEventListener("click", (event) => {
  if (hasDragged && event.detail) event.preventDefault();
  hasDragged = false;
});

byId("rows").addEventListener("keydown", (event) => {
  const way = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!way) return;
  const rows = [...byId("rows").children].filter((each) => each.querySelector("[data-key]"));
  const next = rows[rows.indexOf(event.target.closest("[data-row]")) + way];
  if (!next) return;
  event.preventDefault();
  next.querySelector("[data-key]").focus();
});
