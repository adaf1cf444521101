// A host's fields. Their values go by the API's flat names, such as `resources.gpu`.

import { byId, chipList, el } from "./dom.js";
import { labelled, numberInput } from "./fields.js";
import { pairFields, prefixed, under } from "./pair-fields.js";
import { amounts, figure, resource } from "./words.js";

const site = byId("fleet").dataset;
export const hasCloud = "hasCloud" in site;
export const isKubernetes = site.driver === "kubernetes";
/** The names that no property may have. */
const FIELDS = new Set(JSON.parse(site.fields));
const isProperty = (name) => !FIELDS.has(name) && !/^(resources|addresses)\./.test(name);

const SIZES = new Map([
  ["resources.gpu", "gpu"],
  ["vcpus", "vcpus"],
  ["memory_mb", "memory_mb"],
  ["local_gb", "disk_gb"],
]);
const RATIOS = ["cpu_allocation_ratio", "ram_allocation_ratio", "disk_allocation_ratio"];
const OWNERS = "blazarlite.owners";
const LABELS = new Map([
  [OWNERS, "Owners"],
  ["name", "Name"],
  ["gpu_model", "GPU model"],
  ["availability_zone", "Availability zone"],
  ["cpu_allocation_ratio", "vCPU ratio"],
  ["ram_allocation_ratio", "Memory ratio"],
  ["disk_allocation_ratio", "Disk ratio"],
  ...[...SIZES].map(([field, name]) => [field, resource(name).label]),
]);

export const propertiesOf = (host) => Object.entries(host).filter(([name]) => isProperty(name));

export const hostValues = (host) =>
  new Map([
    ["name", host.hypervisor_hostname],
    ...["vcpus", "memory_mb", "local_gb", "availability_zone", ...RATIOS].map((field) => [field, host[field]]),
    [OWNERS, host.blazarlite.owners.join(", ") || null],
    ...prefixed("resources.", Object.entries(host.resources)),
    ...prefixed("addresses.", Object.entries(host.addresses)),
    ...propertiesOf(host),
  ]);

const projectsIn = (text) => (text ?? "").split(",").map((name) => name.trim()).filter(Boolean);

/** The request's body for some values. */
export const hostBody = (values) =>
  Object.fromEntries([...values].map(([field, value]) => [field, field === OWNERS ? projectsIn(value) : value]));

export const hostWords = (field, value) => ({
  label: LABELS.get(field) ?? field.replace(/^resources\./, "").replace(/^addresses\./, "Address "),
  text: SIZES.has(field) ? figure(SIZES.get(field), value) : `${value}`,
});

function textField(values, field, attributes) {
  const input = el("input", { value: values.get(field), autocomplete: "off", ...attributes });
  return { node: labelled(LABELS.get(field), input), read: () => [[field, input.value.trim() || null]] };
}

function sizeField(values, field) {
  const { scale } = resource(SIZES.get(field));
  const required = field === "vcpus" || field === "memory_mb";
  const shown = values.has(field) ? values.get(field) / scale : null;
  const input = numberInput(shown, 0, { required, step: scale > 1 && "any" });
  const read = () => [[field, input.value === "" ? null : Math.round(input.value * scale)]];
  return { node: labelled(LABELS.get(field), input), read };
}

function ratioField(values, field) {
  const attributes = { required: false, step: "any", placeholder: "Default" };
  const input = numberInput(values.get(field), 0, attributes);
  return { node: labelled(LABELS.get(field), input), read: () => [[field, input.value ? +input.value : null]] };
}

const textInput = (value) => el("input", { value, autocomplete: "off", autocapitalize: "off" });
const textInputs = (name, value) => [textInput(name), textInput(value)];

function resourceFields(values) {
  const { node, read } = pairFields({
    legend: "Other resources",
    noun: "a resource",
    labels: ["Resource", "Count"],
    pairs: under(values, "resources.").filter(([name]) => name !== "gpu"),
    controls: (name, count) => [textInput(name), numberInput(count, 0, { required: false })],
  });
  const counts = () => read().map(([name, count]) => [name.toLowerCase(), +count]);
  return { node, read: () => prefixed("resources.", counts()) };
}

function addressFields(values) {
  const { node, read } = pairFields({
    legend: "Addresses",
    noun: "an address",
    labels: ["Network", "IP address"],
    pairs: under(values, "addresses."),
    controls: textInputs,
  });
  return { node, read: () => prefixed("addresses.", read()) };
}

function propertyFields(values, ofCloud) {
  const { node, read } = pairFields({
    legend: "Properties",
    noun: "a property",
    labels: ["Property", "Value"],
    pairs: [...values].filter(([name]) => isProperty(name) && name !== "gpu_model" && !ofCloud.includes(name)),
    controls: textInputs,
  });
  function checked([name, value]) {
    // The API would take it for the field of that name.
    if (!isProperty(name)) throw new Error(`Properties: ${name} is a field of every host. Choose another name.`);
    if (ofCloud.includes(name)) throw new Error(`Properties: ${name} comes from the cloud. Change it there.`);
    return [name, value];
  }
  return { node, read: () => read().map(checked) };
}

function cloudFacts(values, ofCloud) {
  const size = Object.fromEntries([
    ...under(values, "resources."),
    ...[...SIZES].map(([field, name]) => [name, values.get(field)]),
  ]);
  const addresses = isKubernetes ? under(values, "addresses.") : [];
  const pairs = [...ofCloud.map((name) => [name, values.get(name)]), ...addresses];
  const list = chipList(pairs.map((pair) => pair.join("=")));
  return el(
    "div",
    { class: "hint stack" },
    el("p", {}, `The cloud gives this host its name and size: ${amounts(size)}. Change them there.`),
    pairs.length > 0 && el("details", {}, el("summary", {}, "What else comes from the cloud"), list),
  );
}

/** The form for `askToEdit`. With a cloud, it has no field for what the cloud owns. */
export function hostForm(values, { host } = {}) {
  const ofCloud = host?.blazarlite.cloud_properties ?? [];
  const name = !hasCloud && textField(values, "name", { required: true, maxlength: 255, autofocus: true });
  const model = !ofCloud.includes("gpu_model") && textField(values, "gpu_model", { placeholder: "Such as H100" });
  const [gpus, ...sizes] = hasCloud ? [] : [...SIZES.keys()].map((field) => sizeField(values, field));
  const zone = !hasCloud && textField(values, "availability_zone");
  const owners = textField(values, OWNERS, { placeholder: "Projects, with commas", autocapitalize: "off" });
  const ratios = RATIOS.map((field) => ratioField(values, field));
  const lists = [
    propertyFields(values, ofCloud),
    // A node's addresses follow the cluster.
    !isKubernetes && addressFields(values),
    !hasCloud && resourceFields(values),
  ];
  const nodes = (fields) => fields.filter(Boolean).map(({ node }) => node);
  const grid = (...fields) => el("div", { class: "fields" }, nodes(fields));

  function read() {
    const all = [name, model, gpus, ...sizes, owners, zone, ...ratios, ...lists].filter(Boolean);
    const given = all.flatMap((field) => field.read()).filter(([, value]) => value !== null);
    const twice = given.find(([field], index) => given.findIndex(([other]) => other === field) < index);
    if (twice) throw new Error(`${hostWords(...twice).label}: it is given twice.`);
    return new Map(given);
  }

  const body = [
    hasCloud ? cloudFacts(values, ofCloud) : name.node,
    grid(...sizes, gpus, model),
    owners.node,
    el("small", { class: "muted" }, "If it has owners, other projects get it only for preemptible leases."),
    nodes(lists),
    el(
      "details",
      { open: RATIOS.some((field) => (values.get(field) ?? 1) !== 1) || values.has("availability_zone") },
      el("summary", {}, hasCloud ? "Overcommit" : "Overcommit and availability zone"),
      el("div", { class: "stack" }, grid(...ratios, zone)),
    ),
  ];
  return { body, read };
}
