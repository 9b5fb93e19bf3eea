// What is selected. The panes change it and follow it, and know nothing of each other.

import { homeOf, report } from "./data.js";

/** @import { Kernel, Place } from "./types" */

/** @typedef {"kernel" | "selection" | "query" | "theme" | "locate"} Change */

export const state = {
  /** @type {Kernel | undefined} */
  kernel: report.kernels.at(0),
  /** An index into the kernel's instructions, or -1. */
  instruction: -1,
  /** @type {Place | undefined} */
  place: undefined,
  /** The text that is searched for, in lower case. */
  query: "",
};

const changes = new EventTarget();

/**
 * @param {Change} change
 * @param {() => void} listener
 */
export function on(change, listener) {
  changes.addEventListener(change, listener);
}

/** @param {Change} change */
export function announce(change) {
  changes.dispatchEvent(new Event(change));
}

/**
 * @param {number} instruction
 * @param {Place} [place] Which of its lines to show.
 */
export function select(instruction, place) {
  const selected = state.kernel?.instructions[instruction];
  state.instruction = selected ? instruction : -1;
  state.place = place ?? (selected && homeOf(selected));
  announce("selection");
}

/** @returns {number[]} The indices of the kernel's instructions that ran, most exposed first. */
export function costliest() {
  const all = state.kernel?.instructions ?? [];
  return [...all.keys()].filter((index) => all[index].runs > 0).sort((a, b) => all[b].exposed - all[a].exposed);
}

/**
 * Selects a line, and the most exposed of its instructions.
 * @param {Place} place
 */
export function selectLine(place) {
  const isOfLine = (/** @type {number} */ index) =>
    state.kernel?.instructions[index].stack.some(({ file, line }) => file === place.file && line === place.line);
  select(costliest().find(isOfLine) ?? -1, place);
}

/** @param {Kernel | undefined} kernel */
export function showKernel(kernel) {
  Object.assign(state, { kernel, instruction: -1, place: undefined });
  announce("kernel");
}
