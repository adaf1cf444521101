// The leases that a dialog speaks of.

import { badge, el, table } from "./dom.js";
import { statusName } from "./lease-status.js";
import { shown } from "./time.js";

/** Each opens in another tab, so that the dialog stays. */
export function leaseList(leases) {
  const rows = leases.map((lease) => [
    el("a", { href: `/ui/leases/${lease.id}`, target: "_blank" }, lease.name),
    [lease.user_id && `${lease.user_id} in `, lease.project_id],
    badge(lease.status, statusName(lease)),
    [el("div", {}, shown(lease.start_date)), el("div", {}, `to ${shown(lease.end_date)}`)],
  ]);
  const headings = ["Lease", leases[0].user_id ? "Owner" : "Project", "Status", "When"];
  return el("div", { class: "affected folds" }, table("Leases", headings, rows));
}
