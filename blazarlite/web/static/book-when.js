// The part of the booking form that asks when.

import { byId } from "./dom.js";
import { timeField } from "./fields.js";
import { later, now, secondsBetween, shownExactly, toApi } from "./time.js";
import { duration } from "./words.js";

const { starts, ends, duration: length, unit } = byId("booking").elements;
const start = timeField(byId("start"));
const end = timeField(byId("end"));

const seconds = () => Math.round(length.value * unit.value);

/** Offers the fields that the choices call for. */
export function followChoices() {
  const isEarliest = starts.value === "earliest";
  if (isEarliest) ends.value = "after";
  byId("ends-at").disabled = isEarliest;
  for (const [id, isAsked] of Object.entries({
    "start-fields": starts.value === "at",
    "end-fields": ends.value === "at",
    "length-fields": ends.value === "after",
  })) {
    byId(id).hidden = byId(id).disabled = !isAsked;
  }
}

export function suggestTimes() {
  const nextHour = later(now(), 3600);
  nextHour.setMinutes(0, 0, 0);
  start.set(nextHour);
  end.set(later(nextHour, seconds()));
  followChoices();
}

/** A span that has begun starts now. */
export function setSpan(from, until) {
  start.set(from);
  end.set(until);
  starts.value = from > now() ? "at" : "now";
  ends.value = "at";
  followChoices();
}

/** To another start, for the same duration. */
export function moveTo(from) {
  if (ends.value === "at") {
    const before = starts.value === "at" ? start.get() : now();
    end.set(later(from, secondsBetween(before, end.get())));
  }
  start.set(from);
  starts.value = "at";
  followChoices();
}

export const readDates = () => ({
  start_date: starts.value === "at" ? toApi(start.get()) : starts.value,
  ...(ends.value === "at" ? { end_date: toApi(end.get()) } : { duration_seconds: seconds() }),
});

function readSpan() {
  const from = starts.value === "at" ? start.get() : now();
  return [from, ends.value === "at" ? end.get() : later(from, seconds())];
}

/** For offers: as long as the form says, from its start on. */
export function readWish() {
  const [from, until] = readSpan();
  return { not_before: toApi(from), duration_seconds: Math.round(secondsBetween(from, until)) };
}

export function datesInWords() {
  const [from, until] = readSpan();
  const span = duration(secondsBetween(from, until));
  if (starts.value === "earliest") return `As soon as it fits, for ${span}`;
  const first = starts.value === "at" ? shownExactly(from) : "now";
  if (starts.value === "now" && ends.value === "after") return `From now, for ${span}`;
  return `From ${first} to ${shownExactly(until)} (${span})`;
}
