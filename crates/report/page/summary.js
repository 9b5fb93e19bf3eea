// The column that sums up a kernel.

import { ACTIVITIES, UNITS, activityOf, colourOf, placeName, report, shareOf, trust } from "./data.js";
import { countedShares, hex, link, make, part, percent, rough, styled, swatch, whole } from "./dom.js";
import { roofline } from "./roofline.js";
import { announce, on, select, state } from "./state.js";

/** @import { Child } from "./dom.js" */
/** @import { Kernel } from "./types" */

/** The most rows of a table. */
const MOST_ROWS = 12;

/**
 * @param {string} title
 * @param {Child[]} children
 * @returns {HTMLElement | null} Nothing if there are no children.
 */
function section(title, ...children) {
  return children.some(Boolean) ? make("section", make("h2", title), ...children) : null;
}

/**
 * @param {string[]} head
 * @param {Child[][]} rows Three cells each.
 * @returns {HTMLElement | null}
 */
function figures(head, rows) {
  const cells = [head, ...rows.slice(0, MOST_ROWS)].flat();
  return rows.length > 0 ? make("div.figures", ...cells.map((cell) => make("span", cell))) : null;
}

/**
 * @param {[name: string, share: number, colour: string][]} rows
 * @returns {HTMLElement | null}
 */
function meters(rows) {
  const cells = rows.flatMap(([name, share, background]) => [
    make("span", name),
    make("span.meter", styled(make("span"), { width: `${100 * share}%`, background })),
    make("span", percent(share)),
  ]);
  return rows.length > 0 ? make("div.meters", ...cells) : null;
}

/**
 * @param {Kernel} kernel
 * @returns {HTMLElement | null}
 */
function timeSection(kernel) {
  if (kernel.waves === 0) return null;
  const parts = kernel.time.filter(({ state, cycles }) => state !== "away" && shareOf(kernel, cycles) >= 0.002);
  const inOrder = [...parts].sort((a, b) => activityOf(a.state, a.unit) - activityOf(b.state, b.unit));
  const blocks = inOrder.map(({ state, unit, cycles }) =>
    styled(make("span"), { flex: `${shareOf(kernel, cycles)} 0 0`, background: colourOf(state, unit) }),
  );
  const large = parts.filter(({ cycles }) => shareOf(kernel, cycles) >= 0.02).slice(0, 7);
  const rows = large.map(({ state, unit, cycles, exposed }) => {
    const words = ACTIVITIES[activityOf(state, unit)].words + (state === "stall" && unit ? ` at ${UNITS[unit]}` : "");
    const name = make("span", swatch(colourOf(state, unit)), words);
    return [name, make("span.dim", percent(shareOf(kernel, cycles))), make("b", percent(shareOf(kernel, exposed)))];
  });
  const away = kernel.time.find(({ state }) => state === "away");
  return make(
    "section",
    make("div.hero", make("b", whole(kernel.cycles / kernel.waves)), make("span.dim", "cycles a wave")),
    make("div.stack", ...blocks),
    figures(["", "share", "exposed"], rows),
    away && make("p.dim", `The shares leave out ${whole(away.cycles / kernel.waves)} cycles trapped or switched out.`),
  );
}

/** @param {number} instruction */
function reveal(instruction) {
  select(instruction);
  announce("locate");
}

/**
 * @param {Kernel["advice"][number]} advice
 * @returns {HTMLElement}
 */
function adviceCard({ title, evidence, action, instruction }) {
  const card = make("button.card", make("b", title), make("span.dim", evidence), make("span", action));
  if (instruction === null) card.setAttribute("disabled", "");
  else card.addEventListener("click", () => reveal(instruction));
  return card;
}

/**
 * @param {Kernel} kernel
 * @returns {HTMLElement | null}
 */
function occupancySection({ occupancy: { mean, peak, limit } }) {
  const slots = Array.from({ length: limit?.max_waves_per_simd ?? peak }, (_, slot) => {
    const fill = styled(make("span"), { width: `${100 * Math.max(0, Math.min(1, mean - slot))}%` });
    return make(slot < (limit?.waves_per_simd ?? peak) ? "span.fits" : "span", fill);
  });
  const reason =
    limit &&
    ` ${limit.waves_per_simd} of ${limit.max_waves_per_simd} fit, limited by ${limit.limited_by}: ${limit.vgprs} VGPRs, ` +
      `${whole(limit.lds_bytes)} bytes of LDS, workgroups of ${limit.workgroup_size}.`;
  const text = make("p", `${mean.toFixed(1)} waves on a SIMD, ${peak} at most.`, make("span.dim", reason));
  return section("Occupancy", make("div.slots", ...slots), text);
}

/**
 * @param {Kernel} kernel
 * @returns {HTMLElement | null}
 */
function loopSection(kernel) {
  const rows = [...kernel.loops]
    .sort((a, b) => b.cycles - a.cycles)
    .map(({ header, place, entries, iterations, cycles }) => [
      link(place ? placeName(place) : hex(kernel.instructions[header].address), () =>
        select(header, place ?? undefined),
      ),
      `${rough(iterations / entries)} × ${whole(cycles / iterations)}`,
      percent(shareOf(kernel, cycles)),
    ]);
  return section("Loops", figures(["", "iterations × cycles", "share"], rows));
}

/**
 * @param {Kernel} kernel
 * @returns {HTMLElement | null}
 */
function modelledSection(kernel) {
  const { modelled } = kernel;
  if (!modelled) return null;
  const [rate, traffic] = [modelled.flops, modelled.memory_bytes].map((work) => rough(work / modelled.seconds / 1e9));
  return section(
    "Modelled",
    make("p", `${rough(modelled.seconds * 1e6)} µs a dispatch: ${rate} GFLOP/s, ${traffic} GB/s.`),
    roofline(modelled),
    meters(
      countedShares(modelled).map(([name, share]) => [
        name,
        share,
        `var(--${name === "bank conflicts" ? "heat" : "issue-valu"})`,
      ]),
    ),
    make("p.dim", trust[report.kernels.indexOf(kernel)]),
  );
}

/**
 * @param {Kernel} kernel
 * @returns {Child[]}
 */
function kernelSections(kernel) {
  const markers = kernel.markers.map(({ name, count, cycles }) => [
    name,
    whole(count),
    cycles === null ? "" : whole(cycles / count),
  ]);
  return [
    timeSection(kernel),
    section("What to try", ...kernel.advice.slice(0, 2).map(adviceCard)),
    modelledSection(kernel),
    section("Busy", meters(kernel.utilisation.map(({ unit, busy }) => [UNITS[unit], busy, colourOf("issue", unit)]))),
    occupancySection(kernel),
    loopSection(kernel),
    section("Markers", figures(["", "times", "cycles each"], markers)),
    section("Also worth a try", ...kernel.advice.slice(2).map(adviceCard)),
    section("Notes", ...kernel.notes.map((note) => make("p.dim", note))),
  ];
}

on("kernel", () => {
  const title = report.lower_bounds ? "Missing, so the figures are lower bounds" : "Missing";
  const missing = section(title, ...report.warnings.slice(0, MOST_ROWS).map((warning) => make("p", warning)));
  missing?.classList.add("missing");
  const rest = state.kernel
    ? kernelSections(state.kernel)
    : [make("section", "No wave of any kernel is in the traces.")];
  part("summary", HTMLElement).replaceChildren(...make("div", missing, ...rest).children);
});
