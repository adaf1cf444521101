// The API's resources, reservations and messages, as people say them.

import { counted } from "./dom.js";
import { fromApi, shownExactly } from "./time.js";

export const WHOLE_HOSTS = "physical:host";
export const INSTANCES = "virtual:instance";
export const SIZES = ["vcpus", "memory_mb", "disk_gb"];

/** `scale` is how many of the API's units make one that is shown. */
const RESOURCES = new Map([
  ["vcpus", { label: "vCPUs", one: "vCPU", many: "vCPUs" }],
  ["memory_mb", { label: "Memory (GB)", one: "GB of memory", many: "GB of memory", scale: 1024 }],
  ["disk_gb", { label: "Disk (GB)", one: "GB of disk", many: "GB of disk" }],
  ["gpu", { label: "GPUs", one: "GPU", many: "GPUs" }],
  ["hosts", { label: "Whole hosts", one: "whole host", many: "whole hosts" }],
  ["hosts_touched", { label: "Hosts touched", one: "host touched", many: "hosts touched" }],
]);

export const resource = (name) => ({
  scale: 1,
  ...(RESOURCES.get(name) ?? { label: name, one: name, many: name }),
});

/** Without a unit, such as "memory". */
export const noun = (name) => resource(name).many.replace("GB of ", "");

/** The unit of usage and budgets, such as "GB-hours of memory". */
export const hoursOf = (name) =>
  resource(name)
    .one.replace(/^whole /, "")
    .replace(/( of .*)?$/, "-hours$1");

/** The same to begin a heading or a sentence. "vCPU" keeps its small letter. */
export const hoursHeading = (name) => hoursOf(name).replace(/^host/, "Host");

export const inUsualOrder = (names) =>
  [...new Set([...RESOURCES.keys(), ...names])].filter((name) => names.includes(name));

/** Without its unit. */
export const figure = (name, count, maximumFractionDigits = 3) =>
  (count / resource(name).scale).toLocaleString(undefined, { maximumFractionDigits });

/** Such as "4 GPUs", or with a model "4 A100 GPUs". */
export function amount(name, count, model) {
  const { one, many, scale } = resource(name);
  return [figure(name, count), model, count === scale ? one : many].filter(Boolean).join(" ");
}

export const amounts = (counts, gpuModel) =>
  inUsualOrder(Object.keys(counts))
    .filter((name) => counts[name])
    .map((name) => amount(name, counts[name], name === "gpu" && gpuModel))
    .join(", ");

/** Such as "8 GPU-hours, 2 host-hours". */
export const hourAmounts = (hours) =>
  inUsualOrder(Object.keys(hours))
    .filter((name) => hours[name])
    .map((name) => `${figure(name, hours[name], 1)} ${hoursOf(name)}`)
    .join(", ");

/** Such as "GPU 2, 3 out of service", from numbers by resource. */
export const outOfService = (devices) =>
  `${Object.entries(devices)
    .map(([name, numbers]) => `${resource(name).one} ${some(numbers)}`)
    .join(" and ")} out of service`;

export const isWhole = (reservation) => reservation.resource_type === WHOLE_HOSTS;

export const sizeOf = (reservation) => ({
  ...Object.fromEntries(SIZES.map((name) => [name, reservation[name]])),
  ...reservation.resources,
});

/** The filters that a reservation has. The API gives them as JSON text, and takes them as lists. */
export const filtersOf = (reservation) =>
  [reservation.resource_properties, reservation.hypervisor_properties]
    .map((filter) => (typeof filter === "string" ? JSON.parse(filter.trim() || "[]") : filter))
    .filter((filter) => filter?.length);

/** The model of GPU that a reservation is kept to, or a choice such as "A100 or H100". */
function gpuModelOf(reservation) {
  const required = (term) => (term[0] === "and" ? term.slice(1).flatMap(required) : [term]);
  const isModel = ([operator, key]) => key === "$gpu_model" && ["==", "=", "in"].includes(operator);
  return filtersOf(reservation).flatMap(required).find(isModel)?.slice(2).flat().join(" or ");
}

export function described(reservation) {
  const { min, max } = reservation;
  const model = gpuModelOf(reservation);
  if (isWhole(reservation)) {
    const hosts = `${min < max ? `${min} to ` : ""}${amount("hosts", max)}`;
    return model ? `${hosts} with ${model} GPUs` : hosts;
  }
  const size = amounts(sizeOf(reservation), model);
  return (
    counted(reservation.amount, "instance") +
    (size && `${reservation.amount > 1 ? ", each" : ""} with ${size}`)
  );
}

export const COMPARISONS = {
  "==": "is",
  "!=": "is not",
  ">=": "is at least",
  "<=": "is at most",
  has: "includes",
};
const OPERATORS = { ...COMPARISONS, "=": "is", ">": "is over", "<": "is under", in: "is one of" };
const KEYS = new Map([
  ["gpu_model", "the GPU model"],
  ["name", "the host's name"],
  ["hypervisor_hostname", "the host's name"],
]);

export function filterWords([operator, ...terms]) {
  const inner = (term) =>
    ["and", "or"].includes(term[0]) ? `(${filterWords(term)})` : filterWords(term);
  if (operator === "not") return `not (${filterWords(terms[0])})`;
  if (operator === "and" || operator === "or") return terms.map(inner).join(` ${operator} `);
  const [key, ...values] = terms.flat().map((term) => String(term).replace(/^\$/, ""));
  const size = key.replace(/^resources\./, "").replace("local_gb", "disk_gb");
  const isSize = (RESOURCES.has(size) || size !== key) && !values.some(isNaN);
  const subject = isSize ? "the host's size" : (KEYS.get(key) ?? key);
  const texts = isSize ? values.map((value) => amount(size, +value)) : values;
  return [subject, OPERATORS[operator] ?? operator, texts.join(", ")].join(" ").trim();
}

const UNITS = { day: 86_400, hour: 3600, minute: 60, second: 1 };

/** Exactly, such as "1 day 45 minutes". */
export function duration(seconds) {
  const parts = Object.entries(UNITS).map(([unit, length]) => {
    const count = Math.floor(seconds / length);
    seconds %= length;
    return count > 0 && counted(count, unit);
  });
  return parts.filter(Boolean).join(" ") || "no time";
}

/** The first few of a list of names, each once. */
export function some(names, most = 10) {
  const all = [...new Set(names)];
  const more = all.length > most ? ` and ${all.length - most} more` : "";
  return all.slice(0, most).join(", ") + more || "none";
}

export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

const FIELDS = {
  start_date: "the start",
  end_date: "the end",
  duration_seconds: "the duration",
  before_end_date: "the notice of the end",
  not_before: "the start",
  not_after: "the latest end",
  name: "the name",
  name_contains: "the name",
  project: "the project",
  project_id: "the project",
  series_id: "the series",
  marker: "the page's address",
  offer: "the offer",
  reason: "the reason",
  reservations: "the reservations",
  amount: "the number of instances",
  min: "the least number of hosts",
  max: "the greatest number of hosts",
  standby: "the number of spares",
  vcpus: "the number of vCPUs",
  memory_mb: "memory, in MB,",
  disk_gb: "the disk size",
  resources: "the size",
  flavor_id: "the flavor",
  resource_properties: "the filter",
  local_gb: "the disk size",
  pattern: "the pattern",
  id: "the id",
  email: "the e-mail address",
  unix_name: "the unix name",
  timezone: "the time zone",
  expires_at: "the expiry",
  note: "the note",
  to: "the new owner",
  subject: "the subject",
  availability_zone: "the availability zone",
  cpu_allocation_ratio: "the vCPU ratio",
  ram_allocation_ratio: "the memory ratio",
  disk_allocation_ratio: "the disk ratio",
};
const FIELD = new RegExp(`(?<=^|[;:] )(${Object.keys(FIELDS).join("|")}):`, "g");
const UUID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}";

/** In this order, each pattern and what it becomes. */
const REWORDINGS = [
  [/^Not enough hosts available: /, ""],
  [/^duration_seconds: the end:/, "end_date:"],
  [/reservations\[(\d+)\]/g, (_, index) => `reservation ${Number(index) + 1}`],
  [/(?<=reservation \d+)\./g, ": "],
  [/: (?=is being moved)/, " "],
  [
    /^(\S+): host (.+) has (\d+) booked, and lease /,
    (_, name, host, count) =>
      `host ${host} has ${amount(name.replace("local_gb", "disk_gb"), +count)} booked, and lease `,
  ],
  [/^gpu: host (.+) has number (\d+) bound,/, "host $1 has GPU $2 bound"],
  [/^(hosts\[\d+\]\.)?(name|unix_name|to|subject): (?=a host|host |the |there )/, ""],
  ["has it; set theirs to null first", "has that subject; clear theirs first"],
  [/^project: (?=_default)/, ""],
  [/^(?:per_user\.)?(?:resources|concurrent|budget_hours)\.(.+?): (?=a |is a reserved)/, "the resource $1: "],
  [/^name: (?=.+ is bound under)/, "host "],
  [/^addresses\.(.+?):/, "the address on $1"],
  [
    /^(?:users|user_id|to): ['"](.*)['"] is not an enabled user with the member or admin role in /,
    "the user $1 is not, or no longer, a member of ",
  ],
  [/^users: (?=a lease)/, ""],
  [/(?<=^|[;:] )resources\.([^\s:]+):/g, (_, name) => `the number of ${noun(name)}`],
  [FIELD, (_, name) => FIELDS[name]],
  [/\b(start_date|end_date|duration_seconds|not_before)\b/g, (name) => FIELDS[name]],
  ["is above max,", "is above the greatest,"],
  [/(?<=the least number of hosts) (\d+)/, ", $1,"],
  ["vcpus, memory_mb, disk_gb or resources", "its sizes"],
  ["amount, min, max or standby", "number of instances, hosts or spares"],
  [/\bas (affinity|spread_by|pack_by) (?=puts|needs)/, "as its placement "],
  [/(?<=: )(per_user\.)?(max_\w+|concurrent\.\S+|budget_hours\.\S+) allows/, "it allows"],
  [/(?<=memory_mb (?:at once|hours).*(?:asks for|with) )[\d.]+/g, "$& memory_mb"],
  [/([\d.]+) (vcpus|memory_mb|disk_gb|gpu)\b/g, (_, count, name) => amount(name, +count)],
  [/(?<=short of )(vcpus|memory_mb|disk_gb|gpu)\b/, noun],
  ["No host has the resource gpu.", "No host has GPUs."],
  ["No host has the property gpu_model.", "No host names its GPU model."],
  ["No host has that gpu_model;", "No host has that GPU model;"],
  [new RegExp(`^There is no (\\w+) ${UUID}`), "The $1 no longer exists"],
  [/^(hosts: )?there is no host \d+/i, "That host no longer exists"],
  [/(?<=keeps no work on )host \d+/, "that host"],
  [/^hosts: (?=\d)/, ""],
  [/^ssh_keys\[\d+\]:/, "the key"],
  [new RegExp(`reservation ${UUID} of (?=lease)`, "g"), ""],
  [new RegExp(`\\b(lease|reservation) ${UUID}`, "g"), "a $1"],
  [new RegExp(`, ${UUID}(?=[;,.])| \\(${UUID}\\)`, "g"), ""],
];

/** In "between A and B UTC", both are. */
const UTC_TIME = /\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?: UTC|(?= and [-\d]{10} [:\d]{8} UTC))/g;

export const withLocalTimes = (text) =>
  text.replace(UTC_TIME, (stamp) => shownExactly(fromApi(stamp)));

/** A message of the API, with the forms' names for fields, with local times, and without ids. */
export function plain(message) {
  const text = REWORDINGS.reduce((done, [pattern, words]) => done.replace(pattern, words), message);
  return capitalised(withLocalTimes(text).replace(/(?<!\.)$/, "."));
}
