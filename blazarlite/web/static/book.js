// The booking form.

import { call, me } from "./api.js";
import { USUAL_SIZE, reservationForm } from "./book-reservation.js";
import * as when from "./book-when.js";
import { zoneButtons } from "./book-zones.js";
import { attempt, byId, el, show, update } from "./dom.js";
import { fleetProperties, fleetResources, freeThroughout } from "./fleet.js";
import { explained, offerButton } from "./refusal.js";
import { fromApi, now, shownExactly, zone } from "./time.js";
import { amounts, described, filterWords } from "./words.js";

const form = byId("booking");
const reservations = [];
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

// One key for the form, not one for each try: an edit after a lost reply must not book again.
let key = newKey();
let fleet;

function addReservation(given) {
  const remove = () => {
    reservations.splice(reservations.indexOf(part), 1);
    part.node.remove();
    byId("another").focus();
  };
  const part = reservationForm(fleet, remove, given);
  reservations.push(part);
  byId("reservations").append(part.node);
  return part;
}

function summarise() {
  when.followChoices();
  const lines = reservations.map((part, index) => {
    part.number(index + 1, reservations.length);
    const { resource_properties: filter, ...asked } = part.read();
    return `${described(asked)}${filter ? `, where ${filterWords(filter)}` : ""}`;
  });
  try {
    lines.push(when.datesInWords());
  } catch (error) {
    lines.push(error instanceof RangeError ? "Its times are not complete" : error.message);
  }
  update(
    byId("summary"),
    lines.map((line) => el("li", {}, line)),
  );
}

const wanted = () => reservations.map((part) => part.read());

function send(options, terms = { ...when.readDates(), reservations: wanted() }) {
  const body = { name: byId("name").value, ...terms };
  return explained(() => call("POST", "/leases", { body, ...options }), alternatives);
}

function alternatives(explanation, zone) {
  const wish = { ...when.readWish(), reservations: wanted() };
  return [
    // A child's refusal speaks of its own hosts, and the form's dates book ours.
    !zone && offerEarliest(explanation),
    zoneButtons(wish, ({ token }) => book({ offer: token })),
  ];
}

function offerEarliest({ earliest_start: earliest }) {
  if (!earliest) return null;
  return offerButton(`Book from ${shownExactly(fromApi(earliest))}`, () => {
    when.moveTo(fromApi(earliest));
    byId("book").focus();
    form.requestSubmit(byId("book"));
  });
}

async function book(terms) {
  try {
    const { lease } = await send({ headers: { "Idempotency-Key": key } }, terms);
    location.assign(`/ui/leases/${lease.id}`);
  } catch (error) {
    if (error.document?.error_name === "IdempotencyKeyReused") {
      key = newKey();
      error.nodes = [
        "An earlier try from this form did book a lease. Find it among ",
        el("a", { href: "/ui/leases" }, "your leases"),
        ", or press Book again for a second one.",
      ];
    }
    throw error;
  }
}

async function check() {
  const { lease } = await send({ query: { dry_run: true } });
  const [start, end] = [lease.start_date, lease.end_date].map(fromApi).map(shownExactly);
  show(byId("fits"), `It fits from ${start} to ${end}. Nothing is held until you book.`);
}

/** What to ask of a host that was picked in the calendar. */
async function suggestionFor(host, start, end) {
  const { hosts, ...free } = await freeThroughout(start, end, ["==", "$name", host]);
  if (hosts) return { host, whole: true };
  if (!amounts(free))
    return {
      host,
      whole: true,
      note: `${host} has nothing free for all of the span that you picked.`,
    };
  const size = Object.entries(USUAL_SIZE).map(([name, usual]) => [
    name,
    Math.min(usual, free[name]),
  ]);
  const note = `${host} is partly taken in the span that you picked. Free throughout: ${amounts(free)}.`;
  return { host, size: Object.fromEntries(size), note };
}

async function prefill() {
  const query = new URLSearchParams(location.search);
  const host = query.get("host");
  const [start, end] = ["start", "end"].map((name) => new Date(query.get(name) ?? NaN));
  when.suggestTimes();
  if (host) byId("name").value = host;
  if (!(start < end)) return { host, whole: Boolean(host) };
  when.setSpan(start, end);
  if (!host || end - now() < 1000) return { host };
  return suggestionFor(host, start > now() ? start : now(), end);
}

async function open() {
  const [properties, resources, suggested] = await Promise.all([
    fleetProperties(),
    fleetResources(),
    prefill(),
  ]);
  fleet = { properties, resources };
  addReservation(suggested);
  summarise();
  byId("zone").textContent = zone;
  form.hidden = false;
  byId(suggested.host ? "book" : "name").focus();
}

byId("another").addEventListener("click", () => addReservation().focus());
for (const kind of ["input", "change", "click"]) form.addEventListener(kind, summarise);
form.addEventListener("input", () => {
  // They spoke of the form as it was.
  show(byId("fits"));
  show(byId("refusal"));
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  show(byId("fits"));
  const button = event.submitter;
  attempt(button.id === "check" ? check : book, { problem: byId("refusal"), button });
});

if (me.mayWrite) attempt(() => explained(open));
