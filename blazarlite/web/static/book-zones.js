// What child zones offer for a booking that has no room here.

import { call } from "./api.js";
import { attempt, byId, el, show } from "./dom.js";
import { offerButton } from "./refusal.js";
import { fromApi, shownExactly } from "./time.js";

const LOOKED_AT = 10;

/** A button for each zone's first offer, once they have answered. The refusal does not wait. */
export function zoneButtons(wish, take) {
  const node = el("div", { class: "actions" });
  const button = (offer) =>
    offerButton(`Book in ${offer.zone} from ${shownExactly(fromApi(offer.start_date))}`, (event) =>
      attempt(() => take(offer), { problem: byId("refusal"), button: event.target }),
    );
  const isFirstOfChild = ({ zone }, index, offers) =>
    zone !== "local" && offers.findIndex((each) => each.zone === zone) === index;
  call("POST", "/offers", { body: { ...wish, limit: LOOKED_AT } }).then(
    ({ offers }) => show(node, offers.filter(isFirstOfChild).map(button)),
    // The refusal has said what is wrong already.
    () => {},
  );
  return node;
}
