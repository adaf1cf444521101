// The admin's list of hosts, and of the maintenance that is planned.

import { actionsOf } from "./actions.js";
import { get, me } from "./api.js";
import { badge, byId, counted, el, empty, show, table, update } from "./dom.js";
import { disable, enable, fail, recover } from "./host-actions.js";
import { agentCell, detach, enrollmentsCard } from "./host-agents.js";
import { chooseDevice, devicesLabel, failedDevices } from "./host-devices.js";
import { adoptHosts } from "./host-discovery.js";
import { addHost, deleteHost, editHost } from "./host-editing.js";
import { hasCloud, propertiesOf } from "./host-form.js";
import { callOff, hasBegun, hostList, hostNames, planMaintenance } from "./host-maintenance.js";
import { naturally, parseSearch } from "./host-search.js";
import { follow } from "./loading.js";
import { pagerOf } from "./pager.js";
import { shown } from "./time.js";
import { amounts, noun, some } from "./words.js";

const REFRESH_MS = 10_000;
let hosts = [];

const refresh = follow({
  load: () => Promise.all([get("/os-hosts"), get("/maintenance"), get("/enrollments")]),
  draw([fleet, { maintenance: windows }, { enrollments }]) {
    const closed = new Set(windows.filter(hasBegun).flatMap((planned) => planned.hosts));
    hosts = fleet.hosts
      .map((host) => ({
        ...host,
        name: host.hypervisor_hostname,
        states: statesOf(host, closed.has(host.id)),
        pairs: propertiesOf(host).map((pair) => pair.join("=")).sort(),
      }))
      .sort((one, other) => naturally(one.name, other.name));
    drawHosts();
    drawWindows(windows);
    joining.draw(enrollments);
  },
  regions: ["hosts", "pager", "planned"].map(byId),
  every: () => REFRESH_MS,
});
const { action, attach } = actionsOf(refresh, byId("hosts"));
const pager = pagerOf(byId("pager"), "host", drawHosts);
const joining = enrollmentsCard(refresh);

function statesOf(host, isClosed) {
  const states = [
    host.failed && "failed",
    (!host.enabled || host.status === "disabled") && "disabled",
    failedDevices(host).length > 0 && "degraded",
    isClosed && "maintenance",
    Object.keys(host.blazarlite.overbooked).length > 0 && "overbooked",
  ];
  return states.some(Boolean) ? states.filter(Boolean) : ["ready"];
}

/** A property must match whole, so that rack=r1 leaves out rack r10. A word may be any part. */
function matching() {
  const lower = (text) => text.toLowerCase();
  const known = new Set(hosts.flatMap((host) => host.pairs).map(lower));
  const { words, where } = parseSearch(lower(byId("search").value), (key, value) =>
    known.has(`${key}=${value}`),
  );
  const state = byId("state").value;
  return hosts.filter((host) => {
    const texts = [host.name, ...host.pairs, ...host.blazarlite.owners].map(lower);
    const hasWord = (word) => texts.some((text) => text.includes(word));
    const hasProperty = ([key, value]) =>
      value ? texts.includes(`${key}=${value}`) : texts.some((text) => text.startsWith(`${key}=`));
    return words.every(hasWord) && where.every(hasProperty) && (!state || host.states.includes(state));
  });
}

function drawHosts() {
  const found = matching();
  const page = pager.pageOf(found);
  const withAgent = hosts.some((host) => host.blazarlite.agent);
  const headings = ["Host", "State", ...(withAgent ? ["Agent"] : []), "Size", "Properties", "Actions"];
  const rows = page.map((host) => row(host, withAgent));
  update(byId("hosts"), page.length ? table("Hosts", headings, rows) : nothingFound());
  byId("close-all").hidden = found.length < 2 || found.length === hosts.length;
  update(byId("close-all"), `Plan maintenance for these ${counted(found.length, "host")}`);
}

function nothingFound() {
  if (hosts.length) return empty("No host matches. Clear the search, or choose another state.");
  if (hasCloud) return empty("There are no hosts yet. Choose Adopt hosts to see those of the cloud.");
  const command = el("code", {}, "blazarlite host import FILE");
  return empty("There are no hosts yet. Enroll or add some above, or a whole sheet with ", command, ".");
}

function row(host, withAgent) {
  const button = (kind, label, act) =>
    action(`${kind}-${host.id}`, label, `${label} ${host.name}`, () => act(host));
  const size = amounts({ vcpus: host.vcpus, memory_mb: host.memory_mb, ...host.resources });
  const shortages = Object.entries(host.blazarlite.overbooked).map(
    ([name, until]) => `Running leases hold more ${noun(name)} than it has, until ${shown(until)}`,
  );
  const failed = failedDevices(host).map(({ name }) => name);
  const outOfService = failed.length > 0 && `Out of service: ${some(failed)}`;
  const devices = devicesLabel(host);
  const notes = [host.failed_reason, outOfService, ...shortages].map((text) => el("div", { class: "muted" }, text));
  return [
    [
      el("strong", {}, host.name),
      host.blazarlite.owned && el("div", { class: "muted" }, `Owned by ${some(host.blazarlite.owners)}`),
    ],
    [host.states.map((state) => [badge(state), " "]), notes],
    ...(withAgent ? [agentCell(host, () => button("detach", "Detach", detach))] : []),
    [
      size.split(/(?<=,) /).map((part) => [el("span", { class: "unbroken" }, part), " "]),
      devices && action(`devices-${host.id}`, `List the ${devices}`, `List the ${devices} of ${host.name}`, () => chooseDevice(host)),
    ],
    el("span", { class: "muted" }, host.pairs.map((pair) => [el("bdi", {}, pair), " "])),
    el(
      "div",
      { class: "actions" },
      host.failed ? button("health", "Recover", recover) : button("health", "Fail", fail),
      host.enabled ? button("use", "Disable", disable) : button("use", "Enable", enable),
      button("close", "Maintenance", () => planMaintenance([host])),
      button("edit", "Edit", editHost),
      button("delete", "Delete", deleteHost),
    ),
  ];
}

function drawWindows(windows) {
  const rows = windows.map((planned) => {
    const label = `Call off maintenance of ${hostNames(planned.host_names)}`;
    return [
      hostList(planned.host_names),
      el("span", { class: "unbroken" }, shown(planned.start_date)),
      el("span", { class: "unbroken" }, shown(planned.end_date)),
      planned.reason,
      action(planned.id, "Call off", label, () => callOff(planned)),
    ];
  });
  const headings = ["Hosts", "From", "Until", "Reason", "Action"];
  const none = empty("None. Choose Maintenance beside a host, or search for several first.");
  update(byId("windows"), rows.length ? table("Planned maintenance", headings, rows) : none);
}

byId("filter").addEventListener("submit", (event) => event.preventDefault());
byId("filter").addEventListener("input", pager.rewind);
attach(byId("close-all"), () => planMaintenance(matching()));
byId("fleet").before(joining.node);
attach(byId("enroll"), joining.enroll);
attach(byId("add"), hasCloud ? adoptHosts : addHost);
if (me.isAdmin) refresh();
else show(byId("problem"), "This needs the admin role.");
