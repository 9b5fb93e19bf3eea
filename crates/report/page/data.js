// The data in the page, and what follows from it.

/** @import { Address, Instruction, Kernel, PackedTimeline, Place, Report, State, Unit } from "./types" */

/**
 * @param {string} text Base64 of a zlib stream.
 * @returns {Response}
 */
export function unpack(text) {
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < binary.length; index++) bytes[index] = binary.charCodeAt(index);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

/** @type {{report: string, sources: string, trust: string, timelines: PackedTimeline[]}} */
const embedded = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** @type {Report} */
export const report = await unpack(embedded.report).json();
/** @type {(string[] | null)[]} The lines of each file that was found. */
export const sources = await unpack(embedded.sources).json();
/** @type {(string | null)[]} How far to trust each kernel's times, if they are modelled. */
export const trust = await unpack(embedded.trust).json();
export const timelines = embedded.timelines;

/** What a wave can be doing, in the order in which charts stack it. Each key names a colour of the style sheet. */
export const ACTIVITIES = [
  { key: "issue-matrix", short: "matrix", words: "issuing matrix" },
  { key: "issue-valu", short: "VALU", words: "issuing VALU" },
  { key: "issue-lds", short: "LDS", words: "issuing LDS" },
  { key: "issue-memory", short: "memory", words: "issuing memory" },
  { key: "issue-scalar", short: "scalar", words: "issuing scalar" },
  { key: "stall", short: "stall", words: "stalled" },
  { key: "wait-lds", short: "LDS wait", words: "waiting for LDS" },
  { key: "wait-memory", short: "memory wait", words: "waiting for memory" },
  { key: "wait-scalar", short: "scalar wait", words: "waiting for scalar loads" },
  { key: "wait", short: "other wait", words: "in other waits" },
  { key: "barrier", short: "barrier", words: "at barriers" },
  { key: "other", short: "nop, sleep", words: "nops, sleeps, ending" },
  { key: "idle", short: "gap", words: "between instructions" },
  { key: "away", short: "switched out", words: "trapped or switched out" },
];

/** @type {Record<Unit, string>} */
export const UNITS = { matrix: "matrix", valu: "VALU", memory: "memory", lds: "LDS", scalar: "scalar" };

/**
 * @param {State} state
 * @param {Unit | null} unit
 * @returns {number} An index into ACTIVITIES.
 */
export function activityOf(state, unit) {
  const exact = ACTIVITIES.findIndex(({ key }) => key === `${state}-${unit}`);
  return exact >= 0 ? exact : ACTIVITIES.findIndex(({ key }) => key === state);
}

/**
 * @param {State} state
 * @param {Unit | null} unit
 * @returns {string} A CSS colour.
 */
export function colourOf(state, unit) {
  return `var(--${ACTIVITIES[activityOf(state, unit)].key})`;
}

/**
 * @param {Kernel} kernel
 * @param {number} cycles
 * @returns {number} Their share of the time in which the kernel's waves were not switched out.
 */
export function shareOf(kernel, cycles) {
  const away = kernel.time.find(({ state }) => state === "away")?.cycles ?? 0;
  return cycles / Math.max(kernel.cycles - away, 1);
}

/**
 * @param {{code_object: number, address: number}} thing A kernel or an instruction.
 * @param {Address} address
 * @returns {boolean}
 */
export function isAt(thing, address) {
  return thing.code_object === address[0] && thing.address === address[1];
}

/**
 * @param {Instruction} instruction
 * @returns {Place | undefined} Its innermost line that is in the kernel's own file.
 */
export function homeOf({ stack }) {
  const own = stack.at(-1);
  return stack.find(({ file, line }) => file === own?.file && line > 0) ?? own;
}

/**
 * @param {number} file
 * @returns {string} Its name without the folders.
 */
export function fileName(file) {
  return report.files[file].path.replace(/^.*[/\\]/s, "");
}

/**
 * @param {Place} place
 * @returns {string}
 */
export function placeName({ file, line }) {
  return `${fileName(file)}:${line || "?"}`;
}

/**
 * @param {Instruction} instruction
 * @returns {string}
 */
export function mnemonicOf({ text }) {
  return text.split(" ", 1)[0];
}
