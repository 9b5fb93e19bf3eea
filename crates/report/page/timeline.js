// The timeline's controls: choosing a trace, zooming, panning, pointing and picking.

import { ACTIVITIES, homeOf, isAt, mnemonicOf, placeName, report, timelines } from "./data.js";
import { make, part, styled, swatch, whole } from "./dom.js";
import { LAYOUT, Painter, SCOPE, scopeHeight } from "./paint.js";
import { on, select, showKernel, state } from "./state.js";
import { longestRun, runAt, unpackTrace } from "./waves.js";

/** @import { Child } from "./dom.js" */
/** @import { Instruction, Run, Scene } from "./types" */

/** At the closest zoom a cycle is so many pixels wide. */
const WIDEST_CYCLE = 40;

const canvas = part("timeline", HTMLCanvasElement);
const tracePicker = part("trace", HTMLSelectElement);
const tooltip = part("tooltip", HTMLElement);
const painter = new Painter(canvas);

/** @type {Scene | null} */
let scene = null;
/** The index of the timeline that is shown, or on its way. */
let shownTimeline = -1;
let isFrameDue = false;
/** @type {{x: number, from: number, moved: boolean} | null} */
let drag = null;

/** Every instruction of the report, by its address. */
const instructionsAt = new Map(
  report.kernels.flatMap(({ instructions }) => instructions.map((of) => [`${of.code_object},${of.address}`, of])),
);

/**
 * @param {Scene} scene
 * @param {number} site
 * @returns {Instruction | undefined}
 */
function instructionOf({ trace }, site) {
  return instructionsAt.get(String(trace.sites[site][0]));
}

function redraw() {
  if (isFrameDue) return;
  isFrameDue = true;
  requestAnimationFrame(() => {
    isFrameDue = false;
    if (!scene) return;
    const scopes = scopeHeight(scene.trace);
    const room = (0.42 * innerHeight - LAYOUT.lanes - 46) / scene.trace.lanes.length;
    scene.laneHeight = scopes + Math.max(4, Math.min(26, Math.floor(room) - scopes));
    painter.paint(scene);
    const [from, to] = [scene.from, scene.from + scene.width * scene.scale].map((time) =>
      Math.round(time - (scene?.trace.begin ?? 0)),
    );
    canvas.dataset.view = `${from} ${to}`;
  });
}

/**
 * Shows `cycles` from `from` on, as far as the trace reaches.
 * @param {number} from
 * @param {number} cycles
 */
function view(from, cycles) {
  if (!scene) return;
  const { begin, end } = scene.trace;
  scene.width = Math.max(canvas.clientWidth - LAYOUT.left - LAYOUT.right, 1);
  scene.scale = Math.max(Math.min(cycles, end - begin) / scene.width, 1 / WIDEST_CYCLE);
  scene.from = Math.max(begin, Math.min(from, end - scene.width * scene.scale));
  redraw();
}

/**
 * @param {number} factor Below 1 zooms in.
 * @param {number} [x] The place that stays put: by default the selected run if it is in view, or else the middle.
 */
export function zoom(factor, x) {
  if (!scene) return;
  const { from, scale, width, picked, trace } = scene;
  const atPicked = picked ? (trace.time[picked.step] - from) / scale : -1;
  const fixed = x ?? (atPicked >= 0 && atPicked <= width ? atPicked : width / 2);
  const next = Math.max(scale * factor, 1 / WIDEST_CYCLE);
  view(from + fixed * (scale - next), width * next);
}

/** @param {number} pixels */
export function pan(pixels) {
  if (scene) view(scene.from + pixels * scene.scale, scene.width * scene.scale);
}

export function fit() {
  view(0, Infinity);
}

/**
 * Selects a run and its instruction.
 * @param {Run | null} run
 */
function pick(run) {
  if (!scene || !run) return;
  const [address] = scene.trace.sites[scene.trace.site[run.step]];
  const kernel = report.kernels.find((kernel) => isAt(kernel, run.wave.kernel));
  if (kernel && kernel !== state.kernel) showKernel(kernel);
  scene.picked = run;
  select(kernel?.instructions.findIndex((instruction) => isAt(instruction, address)) ?? -1);
}

/** Zooms to the longest run of the selected instruction. */
function locate() {
  const run = scene && longestRun(scene.trace, scene.marked);
  if (!scene || !run) return;
  const [time, duration] = [scene.trace.time[run.step], scene.trace.duration[run.step]];
  const cycles = Math.max(8 * duration, 600);
  scene.picked = run;
  view(time + duration / 2 - 0.6 * cycles, cycles);
}

/** Underlines the selected instruction, and lets go of a run of any other. */
function followSelection() {
  if (!scene) return;
  const [instruction, { sites, site }] = [state.kernel?.instructions[state.instruction], scene.trace];
  scene.marked = instruction ? sites.findIndex(([address]) => isAt(instruction, address)) : -1;
  if (scene.picked && instruction && site[scene.picked.step] !== scene.marked) scene.picked = null;
  redraw();
}

/** @param {number} index Of a timeline, or -1. */
async function showTimeline(index) {
  if (index === shownTimeline && index >= 0) return;
  const note = part("timeline-note", HTMLElement);
  [shownTimeline, scene] = [index, null];
  canvas.hidden = tracePicker.hidden = index < 0;
  const why = state.kernel?.waves
    ? "the page has no room for this kernel's traces. Narrow it with --dispatch"
    : "no wave was traced";
  note.textContent = index < 0 ? `There is no timeline: ${why}.` : "";
  part("legend", HTMLElement).replaceChildren();
  if (index < 0) return;
  const trace = await unpackTrace(timelines[index]);
  if (index !== shownTimeline) return;

  const names = trace.sites
    .map(([address]) => instructionsAt.get(String(address)))
    .map((of) => (of ? mnemonicOf(of) : ""));
  scene = { trace, from: 0, scale: 1, width: 1, laneHeight: 1, picked: null, marked: -1, names };
  const kept = trace.waves.filter((wave) => wave.whole).length;
  if (kept < trace.waves.length + trace.left_out) {
    note.textContent = `The page has room for ${whole(kept)} of this trace's ${whole(trace.waves.length + trace.left_out)} waves. The figures are of all.`;
  }
  const occurs = new Uint8Array(ACTIVITIES.length);
  for (let step = 0; step < trace.activity.length; step++) occurs[trace.activity[step]] = 1;
  const keys = ACTIVITIES.filter(({ key }, activity) => occurs[activity] || key === "stall" || key === "idle");
  part("legend", HTMLElement).append(...keys.map(({ key, short }) => make("span", swatch(`var(--${key})`), short)));
  followSelection();
  fit();
}

/**
 * @param {MouseEvent} event
 * @returns {{x: number, time: number, lane: number, inLane: number}} Where it points.
 */
function pointed({ clientX, clientY }) {
  const [{ left, top }, { from = 0, scale = 1, laneHeight = 1 }] = [canvas.getBoundingClientRect(), scene ?? {}];
  const [x, y] = [clientX - left - LAYOUT.left, clientY - top - LAYOUT.lanes];
  return { x, time: from + x * scale, lane: x < 0 ? -1 : Math.floor(y / laneHeight), inLane: y % laneHeight };
}

/**
 * @param {Scene} scene
 * @param {MouseEvent} event
 * @returns {Child[]}
 */
function describePoint(scene, event) {
  const { trace } = scene;
  const { x, time, lane, inLane } = pointed(event);
  const run = runAt(trace, lane, time);
  if (!run) {
    const waves = trace.resident.findLast(([since]) => since <= time)?.[1];
    return x >= 0 && lane < 0
      ? [`${whole(waves ?? 0)} waves on the shader engine at cycle ${whole(time - trace.begin)}`]
      : [];
  }
  const { wave, step } = run;
  const where = make(
    "span.dim",
    `CU ${wave.cu}, SIMD ${wave.simd}, slot ${wave.slot}: a wave of ${whole(wave.end - wave.begin)} cycles`,
  );
  const reach = 3 * scene.scale;
  const isHere = (/** @type {number} */ begin, /** @type {number | null} */ end) =>
    end === null ? Math.abs(time - begin) < reach : begin <= time && time < end;
  const marks = wave.marks.filter(([, , begin, end]) => isHere(begin, end));
  const mark = inLane < scopeHeight(trace) && marks.find(([, depth]) => depth === Math.floor(inLane / SCOPE));
  if (mark) return [make("b", mark[0]), mark[3] !== null && `${whole(mark[3] - mark[2])} cycles`, where];

  const instruction = instructionOf(scene, trace.site[step]);
  const [home, { key, words }] = [instruction && homeOf(instruction), ACTIVITIES[trace.activity[step]]];
  const stalled =
    key.startsWith("issue") && trace.stall[step] > 0 ? `, ${whole(trace.stall[step])} of them stalled` : "";
  return [
    instruction && make("code", instruction.text),
    make(
      "span",
      swatch(`var(--${key})`),
      `${words}: ${whole(trace.duration[step])} cycles${stalled}`,
      home && ` · ${placeName(home)}`,
    ),
    marks.length > 0 && make("span", marks.map(([name]) => name).join(" › ")),
    where,
  ];
}

/**
 * Moves the selection along a wave, or to the same time in another.
 * @param {Scene} scene
 * @param {number} along
 * @param {number} across
 */
function stepAround(scene, along, across) {
  const { trace, picked, from, width, scale } = scene;
  const time = picked ? trace.time[picked.step] : from + (width * scale) / 2;
  /** @type {Run | null} */
  let run =
    picked && along
      ? { ...picked, step: Math.max(picked.wave.first, Math.min(picked.wave.last - 1, picked.step + along)) }
      : null;
  for (
    let lane = picked ? picked.wave.lane + across : 0;
    !run && lane in trace.lanes;
    lane += (picked && across) || 1
  ) {
    run = runAt(trace, lane, time);
  }
  run ??= picked ?? { wave: trace.waves[0], step: 0 };
  pick(run);
  const x = (trace.time[run.step] - from) / scale;
  if (x < 0 || x > width) pan(x - width / 2);
}

canvas.addEventListener(
  "wheel",
  (event) => {
    event.preventDefault();
    const [dx, dy] = [event.deltaX, event.deltaY].map((delta) => delta * (event.deltaMode ? 30 : 1));
    if (event.shiftKey || Math.abs(dx) > Math.abs(dy)) pan(dx || dy);
    else zoom(Math.exp(dy * (event.ctrlKey ? 0.01 : 0.003)), pointed(event).x);
  },
  { passive: false },
);
canvas.addEventListener("pointerdown", (event) => {
  canvas.setPointerCapture(event.pointerId);
  drag = scene && { x: event.clientX, from: scene.from, moved: false };
});
canvas.addEventListener("pointermove", (event) => {
  if (!scene) return;
  if (drag && (drag.moved ||= Math.abs(event.clientX - drag.x) > 3)) {
    view(drag.from - (event.clientX - drag.x) * scene.scale, scene.width * scene.scale);
  }
  tooltip.replaceChildren(...make("div", ...(drag ? [] : describePoint(scene, event))).childNodes);
  tooltip.hidden = !tooltip.hasChildNodes();
  styled(tooltip, {
    left: `${Math.min(event.clientX + 14, innerWidth - tooltip.offsetWidth - 16)}px`,
    top: `${event.clientY + 18}px`,
  });
});
canvas.addEventListener("pointerup", (event) => {
  const { lane, time } = pointed(event);
  if (scene && drag && !drag.moved) pick(runAt(scene.trace, lane, time));
  drag = null;
});
canvas.addEventListener("pointercancel", () => (drag = null));
canvas.addEventListener("pointerleave", () => (tooltip.hidden = true));
canvas.addEventListener("keydown", (event) => {
  /** @type {Record<string, [number, number] | undefined>} */
  const moves = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
  const move = moves[event.key];
  if (!move || !scene) return;
  event.preventDefault();
  stepAround(scene, ...move);
});
addEventListener("resize", () => pan(0));
part("zoom-in", HTMLElement).addEventListener("click", () => zoom(0.5));
part("zoom-out", HTMLElement).addEventListener("click", () => zoom(2));
part("zoom-fit", HTMLElement).addEventListener("click", fit);
tracePicker.addEventListener("change", () => showTimeline(Number(tracePicker.value)));

on("kernel", () => {
  const { kernel } = state;
  const own = [...timelines.keys()].filter(
    (index) => kernel && timelines[index].kernels.some((start) => isAt(kernel, start)),
  );
  const name = (/** @type {number} */ index) =>
    `dispatch ${timelines[index].dispatch} · engine ${timelines[index].engine}`;
  const index = own.includes(shownTimeline) ? shownTimeline : (own[0] ?? -1);
  tracePicker.replaceChildren(...own.map((index) => new Option(name(index), String(index))));
  tracePicker.value = String(index);
  showTimeline(index);
});
on("selection", followSelection);
on("locate", locate);
on("theme", () => {
  painter.readColours();
  redraw();
});
