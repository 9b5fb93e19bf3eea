// The assembly pane, with its loops, the arrows from a wait to its loads, and the facts of the selected instruction.

import { ACTIVITIES, activityOf, colourOf, homeOf, mnemonicOf, placeName, shareOf } from "./data.js";
import { countedShares, hex, link, make, part, percent, rough, shape, styled, whole, withMatch } from "./dom.js";
import { List, ROW } from "./list.js";
import { announce, on, select, state } from "./state.js";

/** @import { Child } from "./dom.js" */
/** @import { Instruction, Kernel } from "./types" */

/** Where the arrows meet the rows. */
const GUTTER = 46;

const assemblyList = new List(part("instructions", HTMLElement), assemblyRow, select);
const [loopMarks, arrowMarks] = [shape("g", {}), shape("g", {})];
assemblyList.element.append(shape("svg", { "aria-hidden": "true" }, loopMarks, arrowMarks));

let hottestInstruction = 1;

/**
 * @param {number} index
 * @returns {HTMLElement}
 */
function assemblyRow(index) {
  const { kernel, place } = state;
  if (!kernel) return make("div");
  const instruction = kernel.instructions[index];
  const { text, runs, cycles, exposed, unit, stack, starts } = instruction;
  const [name, share] = [mnemonicOf(instruction), shareOf(kernel, exposed)];
  const isWait = name.startsWith("s_wait");
  const colour = name.startsWith("s_barrier")
    ? colourOf("barrier", null)
    : colourOf(isWait ? "wait" : unit ? "issue" : "other", unit);
  const row = make(
    "div.row",
    make("span.label", hex(instruction.address).slice(2)),
    make(
      "span.text",
      ...(withMatch(text, state.query) ?? [styled(make("b", name), { "--colour": colour }), text.slice(name.length)]),
    ),
    starts !== undefined && make("span.line", starts.replace(/\(.*/s, "").slice(0, 28)),
    make("span.figure", runs > 0 && rough(runs / kernel.waves)),
    make("span.figure", runs > 0 && rough(Math.round(cycles / runs))),
    styled(make("span.gauge", share >= 0.0005 && percent(share)), {
      "--length": exposed / hottestInstruction,
      "--colour": colourOf(instruction.state ?? "idle", unit),
    }),
  );
  row.title = text;
  row.classList.toggle("cold", runs === 0);
  row.classList.toggle("function", starts !== undefined && index > 0);
  row.classList.toggle(
    "related",
    stack.some(({ file, line }) => file === place?.file && line === place.line),
  );
  const awaited = kernel.instructions[state.instruction]?.waits_for ?? [];
  row.classList.toggle(
    "awaited",
    awaited.some((access) => access.instruction === index),
  );
  return styled(row, { "--hot": (exposed / hottestInstruction) ** 0.7 });
}

/**
 * @param {Kernel} kernel
 * @returns {SVGElement[]} A bracket beside each loop.
 */
function brackets({ instructions, loops }) {
  const spans = loops.map(() => ({ first: Infinity, last: 0, depth: 0 }));
  instructions.forEach(({ loop }, index) => {
    for (let at = loop; at !== null; at = loops[at].parent)
      Object.assign(spans[at], { first: Math.min(spans[at].first, index), last: index });
  });
  return loops.map(({ parent }, index) => {
    const span = spans[index];
    span.depth = parent === null ? 0 : Math.min(spans[parent].depth + 1, 4);
    const x = 7 + 4 * span.depth;
    return shape("path", { class: "loop", d: `M${x + 4} ${span.first * ROW + 4}H${x}V${(span.last + 1) * ROW - 4}h4` });
  });
}

/**
 * @param {number} wait
 * @param {Instruction} instruction
 * @returns {SVGElement[]} An arrow to each access. It is bold if the wait ends on that one.
 */
function arrows(wait, { waits_for: accesses = [] }) {
  return accesses.map(({ instruction, last }) => {
    const [from, to] = [wait, instruction].map((index) => (index + 0.5) * ROW);
    const [x, bend] = [GUTTER - 19, Math.sign(to - from) * 8];
    const d = `M${GUTTER} ${from}H${x + 8}Q${x} ${from} ${x} ${from + bend}V${to - bend}Q${x} ${to} ${x + 8} ${to}H${GUTTER}m-5 -4l5 4l-5 4`;
    return shape("path", { class: "arrow", d, "stroke-width": last > 0 ? 2 : 1 });
  });
}

/**
 * @param {Kernel} kernel
 * @param {Instruction} instruction
 * @returns {Child[]}
 */
function details(kernel, instruction) {
  const { runs, cycles, exposed, stack, modelled, waits_for: accesses = [] } = instruction;
  const mostly = ACTIVITIES[activityOf(instruction.state ?? "idle", instruction.unit)].words;
  const counted = modelled ? countedShares(modelled).map(([name, share]) => `, ${percent(share)} ${name}`) : [];
  const cost = `${whole(cycles / runs)} cycles, mostly ${mostly}, ${percent(Math.min(exposed / Math.max(cycles, 1), 1))} exposed`;
  const places = [...stack]
    .reverse()
    .flatMap((place) => [" › ", link(placeName(place), () => select(state.instruction, place))]);
  const [last] = accesses;
  const access = kernel.instructions[last?.instruction ?? 0];
  const home = homeOf(access);
  return [
    make("div", make("code", instruction.text), runs > 0 && link("show on the timeline", () => announce("locate"))),
    make(
      "div.dim",
      hex(instruction.address),
      ...places,
      " · ",
      runs > 0 ? cost : "no traced wave ran it, or it leaves no token",
      ...counted,
    ),
    last?.last > 0 &&
      make(
        "div.dim",
        accesses.length > 1 ? `Last of ${accesses.length}: ` : "For ",
        link(`${mnemonicOf(access)} at ${home ? placeName(home) : hex(access.address)}`, () =>
          select(last.instruction),
        ),
        `, issued ${whole(last.lead / last.last)} cycles before`,
      ),
  ];
}

on("kernel", () => {
  hottestInstruction = (state.kernel?.instructions ?? []).reduce((most, { exposed }) => Math.max(most, exposed), 1);
  loopMarks.replaceChildren(...(state.kernel ? brackets(state.kernel) : []));
});
on("selection", () => {
  const { kernel, instruction: index } = state;
  const instruction = kernel?.instructions[index];
  const none = kernel?.instructions.length
    ? "No instruction is selected."
    : "No traced instruction was matched to code.";
  assemblyList.show(kernel?.instructions.length ?? 0, index);
  arrowMarks.replaceChildren(...(instruction ? arrows(index, instruction) : []));
  const lines = kernel && instruction ? details(kernel, instruction) : [make("div.dim", none)];
  part("detail", HTMLElement).replaceChildren(...make("div", ...lines).children);
});
on("query", () => assemblyList.draw());
assemblyList.element.addEventListener("keydown", ({ key }) => key === "Enter" && announce("locate"));
