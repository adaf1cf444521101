// Editing and removing a quota. Each resolves to a report, or to false.

import { call, get, readVersioned } from "./api.js";
import { bulletList, el } from "./dom.js";
import { askToEdit, valuesOf } from "./editing.js";
import { labelled, numberInput, optionsOf } from "./fields.js";
import { fleetResources } from "./fleet.js";
import { prefixed } from "./pair-fields.js";
import { capitalised, figure, hoursHeading, inUsualOrder, resource } from "./words.js";

/** The quota of every project that has none of its own. */
export const DEFAULT = "_default";

const TOUCHED = "hosts_touched";
const PER_USER = "per_user.";
const SCOPES = [
  ["", "Project"],
  [PER_USER, "Each user"],
];
const OF_LEASES = new Map([
  ["max_duration_hours", "Longest lease (hours)"],
  ["max_advance_days", "Latest start (days ahead)"],
  ["max_leases", "Unfinished leases"],
]);
const BY_RESOURCE = ["concurrent", "budget_hours"];
const PERIODS = new Map([
  ["week", "Week"],
  ["month", "Month"],
  ["total", "In all"],
]);

/** Splits a field such as `per_user.concurrent.gpu`. A resource's name may have dots too. */
function partsOf(field) {
  const [, scope = "", limit, name] = field.match(/^(per_user\.)?(\w+)(?:\.(.+))?$/);
  return { scope, limit, name };
}

const flattened = (limits) => [
  ...[...OF_LEASES.keys(), "budget_period", "budget_credits", "share"].map((limit) => [limit, limits[limit]]),
  ...BY_RESOURCE.flatMap((limit) => prefixed(`${limit}.`, Object.entries(limits[limit]))),
];

function nested(changes) {
  const body = {};
  for (const [field, value] of changes) {
    const { scope, limit, name } = partsOf(field);
    const limits = scope ? (body.per_user ??= {}) : body;
    limits[limit] = name ? { ...limits[limit], [name]: value } : value;
  }
  return body;
}

function labelOf({ limit, name }) {
  if (limit === "concurrent") return `${resource(name).label} at once`;
  if (limit === "budget_hours") return hoursHeading(name);
  if (limit === "share") return "Share (a weight)";
  if (limit === "budget_credits") return "Credits";
  return OF_LEASES.get(limit) ?? "Period";
}

function words(field, value) {
  if (field === "source") return { label: "Quota", text: value === DEFAULT ? "the default" : "its own" };
  const parts = partsOf(field);
  return {
    label: labelOf(parts) + (parts.scope && ", for each user"),
    text: PERIODS.get(value) ?? figure(parts.name, value),
  };
}

const pathOf = (project) => `/quotas/${encodeURIComponent(project)}`;

async function loadQuota(project) {
  const { quota, version } = await readVersioned(pathOf(project));
  const ofUsers = quota.per_user ? prefixed(PER_USER, flattened(quota.per_user)) : [];
  return { quota, version, values: valuesOf([["source", quota.source], ...flattened(quota), ...ofUsers]) };
}

function control(field, values) {
  const { limit, name } = partsOf(field);
  const attributes = { "aria-label": words(field, 0).label };
  if (limit === "budget_period") {
    const node = el("select", attributes, optionsOf([...PERIODS]));
    node.value = values.get(field) ?? values.get(limit);
    return { node, read: () => node.value };
  }
  if (limit === "share") {
    const node = numberInput(values.get(field), 0, { required: false, placeholder: "Not set", step: "any" });
    return { node, read: () => (node.value === "" ? null : +node.value) };
  }
  const { scale } = resource(name);
  const node = numberInput(values.has(field) ? values.get(field) / scale : null, 0, {
    ...attributes,
    required: false,
    placeholder: "No limit",
    step: scale > 1 && "any",
  });
  return { node, read: () => (node.value === "" ? null : Math.round(node.value * scale)) };
}

function quotaForm(values, { quota }, known) {
  const controls = new Map();
  function row(field) {
    const cells = SCOPES.map(([scope]) => {
      controls.set(scope + field, control(scope + field, values));
      return el("td", {}, controls.get(scope + field).node);
    });
    const { name, ...parts } = partsOf(field);
    const note = name && ![...known, TOUCHED].includes(name) && el("small", { class: "muted" }, " No host has this.");
    const label = parts.limit === "concurrent" ? resource(name).label : labelOf({ name, ...parts });
    return el("tr", {}, el("th", { scope: "row" }, label, note), cells);
  }
  const group = (title, fields) => {
    const headings = [title, ...SCOPES.map(([, heading]) => heading)];
    const head = el("tr", {}, headings.map((text) => el("th", { scope: "col" }, text)));
    return el("table", { class: "limits" }, el("thead", {}, head), el("tbody", {}, fields.map(row)));
  };
  const limited = [...values.keys()].map((field) => partsOf(field).name).filter(Boolean);
  const names = inUsualOrder([...known, ...limited]).filter((name) => name !== TOUCHED);
  const [atOnce, budget] = [
    group("At once", [...names, TOUCHED].map((name) => `concurrent.${name}`)),
    group("Budget", ["budget_period", "budget_credits", ...names.map((name) => `budget_hours.${name}`)]),
  ];

  const another = el("input", { autocomplete: "off", autocapitalize: "off" });
  function addResource() {
    const name = another.value.trim().toLowerCase().replace(/^resources\./, "");
    if (!name) return another.focus();
    if (!controls.has(`concurrent.${name}`)) {
      atOnce.tBodies[0].append(row(`concurrent.${name}`));
      budget.tBodies[0].append(row(`budget_hours.${name}`));
    }
    another.value = "";
    controls.get(`concurrent.${name}`).node.focus();
  }
  another.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    addResource();
  });

  function read() {
    if (another.value.trim()) throw new Error(`Choose Add to limit ${another.value}, or clear that field.`);
    const given = valuesOf([...controls].map(([field, { read }]) => [field, read()]));
    // Users without limits have no period either.
    const ofUsers = [...given.keys()].filter((field) => field.startsWith(PER_USER));
    if (ofUsers.length === 1) given.delete(ofUsers[0]);
    return given;
  }

  const intro = [
    quota.project_id === DEFAULT && "These apply to every project that has no quota of its own.",
    quota.project_id !== DEFAULT &&
      quota.source === DEFAULT &&
      "These are the default's limits. Saving gives the project a copy, which no longer follows it.",
    "An empty field has no limit, and 0 allows nothing. What is booked already stays.",
  ];
  const add = el("button", { type: "button", onclick: addResource }, "Add");
  controls.set("share", control("share", values));
  const ofShares =
    "Once any project has a share, each is guaranteed its part of the hosts without owners, and must" +
    " be preemptible beyond it. A project without one has the default's, or none.";
  const body = [
    el("p", {}, intro.filter(Boolean).join(" ")),
    group("Leases", [...OF_LEASES.keys()]),
    labelled(labelOf({ limit: "share" }), controls.get("share").node),
    el("small", { class: "muted" }, ofShares),
    atOnce,
    budget,
    el("div", { class: "row" }, labelled("Limit a resource that no host has yet", another), add),
  ];
  return { body, read };
}

const quotaOf = (project) => (project === DEFAULT ? "the default quota" : `the quota of ${project}`);

export async function editQuota(project) {
  const known = [...(await fleetResources()), "hosts"];
  return askToEdit({
    subject: "The quota",
    title: `Edit ${quotaOf(project)}`,
    action: "Save",
    load: () => loadQuota(project),
    form: (values, record) => quotaForm(values, record, known),
    words,
    async save(changes, headers) {
      // The form has said of each such resource that no host has it.
      const query = { allow_unknown: true };
      await call("PATCH", pathOf(project), { query, body: nested(changes), headers });
    },
    done: `${capitalised(quotaOf(project))} is saved.`,
  });
}

export async function removeQuota(project) {
  const hasDefault = project !== DEFAULT && (await get(pathOf(DEFAULT))).quota.source;
  const whom = project === DEFAULT ? "A project without a quota of its own" : "The project";
  const consequence = `${whom} then has ${hasDefault ? "the default quota" : "no limits"}.`;
  const lineOf = ([field, value]) => {
    const { label, text } = words(field, value);
    return `${label}: ${text}`;
  };
  const isLimit = ([field]) => !/^source|budget_period$/.test(field);
  return askToEdit({
    subject: "The quota",
    title: `Remove ${quotaOf(project)}?`,
    action: "Remove the quota",
    danger: true,
    load: () => loadQuota(project),
    form: (values) => ({
      body: [el("p", {}, consequence), bulletList([...values].filter(isLimit).map(lineOf))],
    }),
    words,
    async save(_, headers) {
      await call("DELETE", pathOf(project), { headers });
    },
    done: `${capitalised(quotaOf(project))} is removed.`,
  });
}
