// The roofline plot of a kernel that `--profile` timed.

import { rough, shape } from "./dom.js";

/** @import { Modelled } from "./types" */

const PLOT = { left: 38, right: 300, top: 8, bottom: 148 };

/**
 * @param {number} least
 * @param {number} most
 * @param {number} from The position of the power of ten below `least`.
 * @param {number} to That of the one above `most`.
 * @returns {{ticks: number[], place: (value: number) => number}}
 */
function logAxis(least, most, from, to) {
  const [low, high] = [Math.floor(Math.log10(least)), Math.ceil(Math.log10(most))];
  return {
    ticks: Array.from({ length: high - low + 1 }, (_, index) => 10 ** (low + index)),
    place: (value) => from + ((to - from) * (Math.log10(value) - low)) / (high - low),
  };
}

/**
 * @param {Modelled} modelled
 * @returns {SVGElement | null} Nothing for a kernel with no arithmetic or no traffic.
 */
export function roofline(modelled) {
  const [peak, bandwidth] = [modelled.peak_flops_per_second / 1e12, modelled.peak_bytes_per_second / 1e12];
  const [intensity, rate, ridge] = [
    modelled.flops / modelled.memory_bytes,
    modelled.flops / modelled.seconds / 1e12,
    peak / bandwidth,
  ];
  if (![intensity, rate, ridge].every((value) => value > 0 && Number.isFinite(value))) return null;
  const { left, right, top, bottom } = PLOT;
  const x = logAxis(Math.min(intensity, ridge) / 2, Math.max(intensity, ridge) * 2, left, right);
  const y = logAxis(Math.min(rate, x.ticks[0] * bandwidth), Math.max(rate, peak) * 1.2, bottom, top);
  const label = (/** @type {number} */ value) => (value < 0.01 ? value.toExponential() : rough(value));
  const roof = `M${left} ${y.place(x.ticks[0] * bandwidth)}L${x.place(ridge)} ${y.place(peak)}H${right}`;
  const description = `Roofline: ${rough(rate)} TFLOP/s at ${rough(intensity)} FLOP a byte`;
  return shape(
    "svg",
    { class: "roofline", viewBox: "0 0 320 178", role: "img", "aria-label": description },
    ...x.ticks.flatMap((tick) => [
      shape("path", { class: "grid", d: `M${x.place(tick)} ${top}V${bottom}` }),
      shape("text", { x: x.place(tick), y: bottom + 13, "text-anchor": "middle" }, label(tick)),
    ]),
    ...y.ticks.flatMap((tick) => [
      shape("path", { class: "grid", d: `M${left} ${y.place(tick)}H${right}` }),
      shape("text", { x: left - 5, y: y.place(tick) + 3, "text-anchor": "end" }, label(tick)),
    ]),
    shape("text", { x: (left + right) / 2, y: bottom + 27, "text-anchor": "middle" }, "TFLOP/s against FLOP a byte"),
    shape("path", { class: "roof", d: roof }),
    shape("circle", { cx: x.place(intensity), cy: y.place(rate), r: 4.5 }, shape("title", {}, description)),
  );
}
