// The frame that the charts of measured use and of refused demand share.

import { el, svg } from "./dom.js";

/** The units in which a drawing's shapes are given. */
export const [WIDTH, HEIGHT] = [1000, 100];

/** It is stretched to its box, so it has no text of its own. */
export const drawing = (label, ...shapes) =>
  svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", role: "img", "aria-label": label },
    shapes,
  );

const axis = (kind, texts) =>
  el("div", { class: kind, "aria-hidden": "true" }, texts.map((text) => el("span", {}, text)));

/** A drawing with two axes. `levelAt` words a share of its height, and `moments` its two ends. */
export const plot = (picture, levelAt, moments) =>
  el("div", { class: "plot" }, axis("shares", [1, 0.5, 0].map(levelAt)), picture, axis("moments", moments));
