// A lease's reservations, with the hosts that they hold.

import { badge, byId, chipList, counted, el, factList, table } from "./dom.js";
import { keptPanel } from "./lease-kept.js";
import { isOver } from "./lease-status.js";
import { shown } from "./time.js";
import { described, filterWords, filtersOf, isWhole, outOfService, resource, some } from "./words.js";

/** A cloud names a reservation's flavor, zone or label by its id. */
const showsIds = "hasCloud" in byId("reservations").dataset;

function rules(reservation) {
  const { affinity, standby, spread_by, pack_by, role, pinned, tags } = reservation;
  return [
    reservation.source_flavor_name && `Flavor: ${reservation.source_flavor_name}`,
    filtersOf(reservation).map((filter) => `Where ${filterWords(filter)}`),
    affinity !== null && (affinity ? "Together, on one host" : "Apart, one on each host"),
    spread_by && `Each in a different ${spread_by}`,
    pack_by && `All in the same ${pack_by}`,
    standby && `${standby} on standby`,
    role && `Role: ${role}`,
    tags.map((tag) => `Tag: ${tag}`),
    pinned && "Pinned to its hosts",
    reservation.needs_agent && "On hosts with an agent",
  ]
    .flat()
    .filter(Boolean);
}

function hostTable(reservation, number) {
  const whole = isWhole(reservation);
  const lines = (texts) => texts.filter(Boolean).map((text) => el("div", {}, text));
  const devices = new Set(reservation.hosts.flatMap((host) => Object.keys(host.devices ?? {})));
  const columns = [
    ["Host", (host) => [el("b", {}, host.name)]],
    ["Holds", (host) => [whole ? "The whole host" : counted(host.slots, "instance")]],
    ...[...devices].map((name) => [
      `${resource(name).one} numbers`,
      (host) => lines([host.devices?.[name]?.join(", ")]),
    ]),
    [
      "Addresses",
      (host) =>
        Object.entries(host.addresses ?? {}).map(([network, address]) =>
          el("div", {}, el("span", { class: "muted" }, `${network} `), el("code", {}, address)),
        ),
    ],
    [
      "Notes",
      ({ standby, moving_in, until, overbooked, failed_devices: failed }) =>
        lines([
          overbooked && badge("Overbooked"),
          failed && outOfService(failed),
          standby && (whole ? "On standby" : `${standby} on standby`),
          moving_in && `${whole ? "Work is" : counted(moving_in, "instance")} moving here`,
          until && `Held until ${shown(until)}, when maintenance begins`,
        ]),
    ],
  ].filter(([, cell]) => reservation.hosts.some((host) => cell(host).length));
  return table(
    `Hosts of reservation ${number}`,
    columns.map(([heading]) => heading),
    reservation.hosts.map((host) => columns.map(([, cell]) => cell(host))),
  );
}

const MISSING =
  "It has less than was booked, because a host or a device failed, or a host goes into maintenance," +
  " and nothing could replace it. Room that comes free goes to it before any new booking.";
const CHANGED =
  "A host or a device was replaced while the lease was running. Work is not moved between hosts for you.";
const overbooked = (names) =>
  `${some(names)} now ${names.length > 1 ? "have" : "has"} less than the running leases there hold.` +
  " Your work was left running, but new work may not fit there.";

function warnings(lease, reservation) {
  const { hosts, kept_hosts: kept = [], min, amount } = reservation;
  const shrunk = hosts.filter((host) => host.overbooked).map(({ name }) => name);
  const hasAll = hosts.reduce((sum, { slots }) => sum + slots, 0) >= (min ?? amount);
  return [
    shrunk.length > 0 && overbooked(shrunk),
    // An overbooked host raises this flag too.
    reservation.missing_resources && !(shrunk.length && hasAll) && !isOver(lease) && MISSING,
    reservation.resources_changed && !kept.length && CHANGED,
  ].filter(Boolean);
}

/** `act` is as for `keptPanel`. */
export const reservationCards = (lease, act) =>
  lease.reservations.map((reservation, index) => {
    const chips = rules(reservation);
    const number = lease.reservations.length > 1 && `Reservation ${index + 1}: `;
    const none = isOver(lease) ? "It holds no hosts any more." : "It holds no hosts at present.";
    return el(
      "section",
      { class: "card stack blocks" },
      el("h2", {}, number, described(reservation)),
      chips.length > 0 && chipList(chips),
      showsIds && el("dl", { class: "facts" }, factList({ "Reservation id": el("code", {}, reservation.id) })),
      warnings(lease, reservation).map((text) => el("p", { class: "warning" }, text)),
      reservation.hosts.length
        ? hostTable(reservation, index + 1)
        : el("p", { class: "muted" }, none),
      reservation.kept_hosts?.length > 0 && keptPanel(reservation, act),
    );
  });
