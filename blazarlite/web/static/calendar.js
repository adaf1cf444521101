// The calendar: loading what the address asks for, and drawing it.

import { get, me } from "./api.js";
import { legend } from "./calendar-bars.js";
import { capacityRows, timedInTurn } from "./calendar-capacity.js";
import { cancel, isChoosing } from "./calendar-choice.js";
import { clearFilters, offerProperties, searched, showFilters } from "./calendar-filters.js";
import { showHolders } from "./calendar-holders.js";
import { offsets, periodOf } from "./calendar-period.js";
import { hostRow, leaseRow, newLeaseRow } from "./calendar-rows.js";
import { axis, scaleOf } from "./calendar-scale.js";
import { offerGpus, showSize } from "./calendar-size.js";
import { answer, loadStarts, startsRow } from "./calendar-starts.js";
import { dayOf, dayText, filterOf, go, readState, typedInto } from "./calendar-state.js";
import { byId, counted, el, empty, show, update } from "./dom.js";
import { fleetProperties, gpuModels } from "./fleet.js";
import { follow } from "./loading.js";
import { toApi, zone } from "./time.js";

const PAGE_SIZE = 50;
/** About one for each pixel. */
const MOST_SPANS = 1000;

const all = (selector) => document.querySelectorAll(selector);
const [frame, rows, date] = ["calendar", "rows", "date"].map(byId);
const periodIn = (state) => periodOf(state.view, dayOf(state));
/** What `load` last gave. */
let loaded;
let drawnWidth;
/** The button that turned the page, which gets the focus once that page is there. */
let turner;

const refresh = follow({
  question: readState,
  load,
  draw,
  regions: [byId("answer"), frame],
  isInUse: isChoosing,
});

function open() {
  cancel();
  showControls(readState());
  refresh();
}

function showControls(state) {
  const period = periodIn(state);
  update(byId("period"), period.title);
  update(byId("zone"), `Times in ${zone} (${offsets(period)})`);
  if (!isTypingDate()) date.value = state.day;
  for (const button of all("[data-view]")) button.ariaPressed = button.dataset.view === state.view;
  showFilters(state);
  showSize(state);
}

async function load(state) {
  const period = periodIn(state);
  const [properties, models] = await Promise.all([fleetProperties(), gpuModels()]);
  const { name, where } = searched(state, properties);
  const window = {
    start_date: toApi(new Date(period.start)),
    end_date: toApi(new Date(period.end)),
    resource_properties: filterOf(where),
  };
  const picked = { ...window, name, holding: state.holding };
  const paging = { limit: PAGE_SIZE, offset: (state.page - 1) * PAGE_SIZE };
  const { calendar } = await get("/calendar", { ...picked, ...paging });
  const query = calendar.hosts_hidden ? window : picked;
  const hasGpus = calendar.resources.includes("gpu");
  const [{ availability }, starts] = await Promise.all([
    get("/availability", { ...query, most_spans: MOST_SPANS }),
    loadStarts(query, { ...state.size, gpu: hasGpus ? state.size.gpu : 0 }, where),
  ]);
  const free = timedInTurn(availability);
  return { state, period, properties, models, hasGpus, calendar, free, starts };
}

function draw(fresh) {
  const { state, period, calendar } = fresh;
  const lastPage = Math.max(1, Math.ceil(calendar.total / PAGE_SIZE));
  if (state.page > lastPage) return go({ page: lastPage }, { replace: true });
  if (calendar.hosts_hidden && (state.name || state.holding)) {
    return go({ name: null, holding: null }, { replace: true });
  }
  loaded = fresh;
  // Midnight moves a calendar of today on.
  showControls(state);
  offerProperties(fresh.properties);
  offerGpus(fresh.hasGpus, fresh.models);
  for (const label of all("#filters label")) label.hidden = calendar.hosts_hidden;
  byId("asking").hidden = !calendar.resources.length;
  update(byId("answer"), answer(fresh.starts, period));
  show(byId("rows-title"), calendar.hosts_hidden ? "Your leases" : "Hosts");
  showPagers(calendar);
  showHolders(calendar.hosts);
  drawRows();
  turner?.focus();
  turner = null;
}

function drawRows() {
  const { period, calendar, free, starts, hasGpus } = loaded;
  const { hosts, leases, hosts_hidden: areHidden } = calendar;
  cancel();
  drawnWidth = byId("axis").clientWidth;
  const scale = scaleOf(period, Math.max(1, drawnWidth));
  const hasHosts = areHidden ? calendar.resources.length > 0 : calendar.total > 0;
  show(byId("axis"), axis(scale));
  keepingFocus(() => {
    show(byId("starts"), hasHosts && scale.end > scale.present && startsRow(scale, starts));
    show(byId("capacity"), hasHosts && capacityRows(scale, free, hasGpus));
    for (const kind of ["short", "waiting"]) {
      const unlisted = calendar[`${kind}_total`] - calendar[kind].length;
      byId(kind).hidden = !calendar[kind].length;
      show(byId(`${kind}-rows`), calendar[kind].map((entry) => leaseRow(scale, entry)));
      show(byId(`${kind}-more`), unlisted > 0 && `And ${counted(unlisted, "more lease")}.`);
    }
    show(
      rows,
      areHidden && me.mayWrite && newLeaseRow(scale),
      hosts.map((host) => hostRow(scale, host, calendar.cleaning_seconds)),
      leases.map((entry) => leaseRow(scale, entry)),
      !calendar.total && empty(whatNext()),
    );
  });
  show(byId("legend"), legend(frame.querySelectorAll("[data-row] [data-look]")));
  byId("figures").hidden = !hasHosts;
  byId("paler").hidden = !frame.querySelector(".with-reclaimed");
  byId("help").hidden = !frame.querySelector(".choosable");
  show(byId("hint"), rows.querySelector(".choosable") && "Drag over free time to book it");
}

function keepingFocus(redraw) {
  const { activeElement: focused } = document;
  const row = focused.closest("[data-row]")?.dataset.row;
  redraw();
  const again = row && frame.querySelector(`[data-row="${row}"]`);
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
  if (calendar.resources.length) return `There were no hosts in this ${state.view}.`;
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

const shift = (periods) => go({ date: dayText(periodIn(readState()).startOf(periods)) });

const isTypingDate = typedInto(date, () => date.validity.valid && { date: date.value });
byId("earlier").onclick = () => shift(-1);
byId("later").onclick = () => shift(1);
byId("today").onclick = () => go({ date: null });
for (const button of all("[data-view]")) button.onclick = () => go({ view: button.dataset.view });
for (const button of all("[data-pages]")) {
  button.onclick = () => {
    if (button.ariaDisabled === "true") return;
    // The upper pager's, so that the new page is read from its top.
    turner = frame.querySelector(`[data-pages="${button.dataset.pages}"]`);
    go({ page: Math.max(1, readState().page + Number(button.dataset.pages)) });
  };
}
addEventListener("popstate", open);
addEventListener("statechange", open);
new ResizeObserver(() => {
  const width = byId("axis").clientWidth;
  if (loaded && width && width !== drawnWidth) drawRows();
}).observe(byId("axis"));
open();
