// The calendar: loading what the address asks for, and drawing it.

import { get, me } from "./api.js";
import { legend } from "./calendar-bars.js";
import { capacityRows, timedInTurn } from "./calendar-capacity.js";
import { cancel, isChoosing } from "./calendar-choice.js";
import { clearFilters, loadProperties, onFilter, showFilters } from "./calendar-filters.js";
import { offsets, periodOf } from "./calendar-period.js";
import { hostRow, leaseRow, newLeaseRow } from "./calendar-rows.js";
import { axis, scaleOf } from "./calendar-scale.js";
import { dayText, filterOf, readState, writeState } from "./calendar-state.js";
import { byId, el, empty, show } from "./dom.js";
import { toApi, zone } from "./time.js";

const PAGE_SIZE = 50;
/** About one for each pixel. */
const MOST_SPANS = 1000;
const REFRESH_MS = 30_000;

const all = (selector) => document.querySelectorAll(selector);
const [frame, rows] = [byId("calendar"), byId("rows")];
/** `{ state, period, calendar, free }`, as last loaded. */
let loaded;
let loads = 0;
let drawnWidth;

function go(changes, options) {
  writeState(changes, options);
  open();
}

function open() {
  const state = readState();
  const period = periodOf(state.view, state.date);
  cancel();
  show(byId("period"), period.title);
  show(byId("zone"), `Times in ${zone} (${offsets(period)})`);
  // Setting it while it is typed in would start the typing over.
  if (document.activeElement !== byId("date")) byId("date").value = dayText(state.date);
  for (const button of all("[data-view]")) button.ariaPressed = button.dataset.view === state.view;
  showFilters(state);
  frame.ariaBusy = true;
  load(state, period);
}

async function load(state, period) {
  const turn = ++loads;
  const query = {
    start_date: toApi(new Date(period.start)),
    end_date: toApi(new Date(period.end)),
    resource_properties: filterOf(state),
  };
  const { name, holding, page } = state;
  const paging = { limit: PAGE_SIZE, offset: (page - 1) * PAGE_SIZE };
  try {
    const [{ calendar }, { availability }] = await Promise.all([
      get("/calendar", { ...query, name, holding, ...paging }),
      get("/availability", { ...query, most_spans: MOST_SPANS }),
    ]);
    if (turn !== loads) return;
    const lastPage = Math.max(1, Math.ceil(calendar.total / PAGE_SIZE));
    if (page > lastPage) return go({ page: lastPage }, { replace: true });
    loaded = { state, period, calendar, free: timedInTurn(availability) };
    show(byId("problem"));
    if (!isChoosing() || frame.ariaBusy === "true") draw();
    frame.ariaBusy = false;
    if (!calendar.hosts_hidden) await loadProperties();
  } catch (error) {
    if (turn === loads) show(byId("problem"), error.message);
  }
}

function draw() {
  const { period, calendar, free } = loaded;
  const { hosts, leases, hosts_hidden: areHidden } = calendar;
  cancel();
  byId("filters").hidden = areHidden;
  drawnWidth = byId("axis").clientWidth;
  const scale = scaleOf(period, Math.max(1, drawnWidth));
  show(byId("axis"), axis(scale));
  const hasHosts = areHidden || hosts.length > 0 || free.some((span) => span.free.vcpus);
  const hasGpus = hosts.some(({ size }) => size.gpu);
  show(byId("capacity"), hasHosts && capacityRows(scale, free, hasGpus));
  show(byId("rows-title"), areHidden ? "Your leases" : "Hosts");
  keepingFocus(() =>
    show(
      rows,
      areHidden && me.mayWrite && newLeaseRow(scale),
      hosts.map((host) => hostRow(scale, host)),
      leases.map((entry) => leaseRow(scale, entry)),
      !calendar.total && empty(whatNext()),
    ),
  );
  show(byId("legend"), legend(rows));
  byId("help").hidden = !rows.querySelector(".choosable");
  show(byId("hint"), !byId("help").hidden && "Drag over free time to book it");
  showPagers(calendar);
}

function keepingFocus(redraw) {
  const { activeElement: focused } = document;
  const row = focused.closest("[data-row]")?.dataset.row;
  redraw();
  const again = row && rows.querySelector(`[data-row="${row}"]`);
  const same = again && again.querySelector(`[data-key="${focused.dataset.key}"]`);
  (same ?? again?.querySelector("[data-key]"))?.focus({ preventScroll: true });
}

function whatNext() {
  const { state, calendar } = loaded;
  const book = me.mayWrite && [" ", el("a", { href: "/ui/book" }, "Book a lease"), "."];
  if (calendar.hosts_hidden) return [`Your project has no leases in this ${state.view}.`, book];
  if (state.name || state.holding || state.where.length) {
    return ["No host matches. ", el("button", { onclick: clearFilters }, "Show all hosts")];
  }
  return me.isAdmin
    ? ["There are no hosts yet. Add some with ", el("code", {}, "blazarlite host import"), "."]
    : "There are no hosts yet. Ask an admin to add some.";
}

function showPagers({ offset, limit, total }) {
  const last = Math.min(offset + limit, total);
  const [from, to, of] = [offset + 1, last, total].map((count) => count.toLocaleString());
  for (const pager of all(".pager")) {
    const [place, previous, next] = pager.children;
    pager.hidden = total <= limit;
    show(place, `${from}–${to} of ${of}`);
    previous.ariaDisabled = offset === 0;
    next.ariaDisabled = last === total;
  }
}

function shift(periods) {
  const { view, date } = readState();
  go({ date: dayText(periodOf(view, date).startOf(periods)) });
}

function refresh() {
  if (document.hidden || isChoosing()) return;
  const state = readState();
  const period = periodOf(state.view, state.date);
  // Midnight moves a calendar of today on.
  if (period.start === loaded?.period.start) load(state, period);
  else open();
}

byId("earlier").onclick = () => shift(-1);
byId("later").onclick = () => shift(1);
byId("today").onclick = () => go({ date: null });
byId("date").onchange = ({ target }) => target.validity.valid && go({ date: target.value || null });
for (const button of all("[data-view]")) button.onclick = () => go({ view: button.dataset.view });
for (const button of all("[data-pages]")) {
  button.onclick = () => {
    if (button.ariaDisabled === "true") return;
    go({ page: Math.max(1, readState().page + Number(button.dataset.pages)) });
    // The upper pager's, so that the new page is read from its top.
    frame.querySelector(`[data-pages="${button.dataset.pages}"]`).focus();
  };
}
onFilter(go);
addEventListener("popstate", open);
document.addEventListener("visibilitychange", refresh);
setInterval(refresh, REFRESH_MS);
new ResizeObserver(() => loaded && byId("axis").clientWidth !== drawnWidth && draw()).observe(
  byId("axis"),
);
open();
