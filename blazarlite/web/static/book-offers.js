// What can be booked in place of a refused lease: a later time here, a place in the queue, or room
// in a child zone.

import { call } from "./api.js";
import * as when from "./book-when.js";
import { credits } from "./credits.js";
import { byId, el, show } from "./dom.js";
import { offerButton } from "./refusal.js";
import { fromApi, later, now, shownExactly } from "./time.js";

const LOOKED_AT = 10;
const MINUTE_MS = 60_000;
const MINUTES_TO_DECIDE = 2;

/** A button that names both ends of a window, and keeps to the truth as they pass. */
function windowButton(words, from, until, take, cost) {
  const button = offerButton("", take);
  function label() {
    const start = from > now() ? shownExactly(from) : "now";
    button.disabled = until <= now();
    show(button, `${words} from ${start} to ${shownExactly(until)}${cost ? `, for ${credits(cost)}` : ""}`);
    if (button.disabled) show(button, "That offer has passed. Check again.");
  }
  label();
  for (const moment of [from, until]) setTimeout(label, moment - now() + 1);
  return button;
}

/**
 * Puts off a start that displaces others, to leave the user time to decide. Their notice counts
 * from the booking, so a start that just allows for it would be refused a second later.
 */
function withTimeToDecide(start) {
  const minutes = Number(byId("booking").dataset.noticeMinutes) + MINUTES_TO_DECIDE;
  return new Date(Math.max(start, Math.ceil(now() / MINUTE_MS + minutes) * MINUTE_MS));
}

/** The lease from its earliest start. `book` sends the form, once that has the new dates. */
export function laterStarts(explanation, book) {
  const { earliest_start: earliest, earliest_free_start: free } = explanation;
  if (!earliest) return null;
  const displaces = "earliest_free_start" in explanation;
  const from = displaces ? withTimeToDecide(fromApi(earliest)) : fromApi(earliest);
  const lastOffered = free ? fromApi(free) : from;
  const offer = (words, until, start = from) =>
    windowButton(words, start, until, () => {
      when.setSpan(start, until);
      book();
    });
  const seconds = when.readWish().duration_seconds;
  const chosen = when.chosenEnd();
  const shorter = chosen > from && offer(`Keep the end, ${displaces ? "displace others, " : ""}and book`, chosen);
  if (shorter) shorter.classList.remove("primary");
  const moveUp = () => {
    when.chooseSooner(when.chosenStart());
    when.setSpan(lastOffered, later(lastOffered, seconds));
    book();
  };
  return [
    chosen && el("p", {}, "To last as long, it must end later than you chose."),
    offer(displaces ? "Displace others, and book" : "Book", later(from, seconds)),
    free && offer("Book", later(lastOffered, seconds), lastOffered),
    !when.readSooner() &&
      el("button", { type: "button", onclick: moveUp }, "Take that, and move up if room appears"),
    shorter,
  ];
}

/**
 * A place in the queue, for the very dates that were refused. If no later start fits, only
 * `rehearse` can tell whether it may wait, as for a host that has failed.
 */
export function waitOffer({ earliest_start: earliest }, rehearse, wait) {
  if (!(when.chosenStart() > now())) return null;
  const offer = [
    el("button", { type: "button", onclick: wait }, "Wait for room"),
    el("p", { class: "muted" }, "A waiting lease keeps your dates, and is booked if room appears before its start."),
  ];
  if (earliest) return offer;
  const node = el("div", { class: "stack" });
  rehearse().then(
    () => show(node, offer),
    () => node.remove(),
  );
  return node;
}

/** A button for each zone's first offer, once they have answered. The refusal does not wait. */
export function zoneOffers(wanted, take) {
  const node = el("div", { class: "stack" });
  const button = ({ zone, start_date: start, end_date: end, token, cost }) =>
    windowButton(`Book in ${zone}`, fromApi(start), fromApi(end), () => take(token), cost);
  const isFirstOfChild = ({ zone }, index, offers) =>
    zone !== "local" && offers.findIndex((offer) => offer.zone === zone) === index;
  call("POST", "/offers", { body: { ...when.readWish(), ...wanted, limit: LOOKED_AT } }).then(
    ({ offers }) => show(node, offers.filter(isFirstOfChild).map(button)),
    // The refusal has said what is wrong already.
    () => {},
  );
  return node;
}
