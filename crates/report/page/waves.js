// Unpacking a timeline, and finding things in it. src/html/timeline.rs has the format.

import { activityOf, unpack } from "./data.js";

/** @import { Outline, PackedTimeline, Run, Trace, Wave } from "./types" */

export const [IDLE, STALL] = [activityOf("idle", null), activityOf("stall", null)];

class Numbers {
  /**
   * @param {Uint8Array} bytes
   * @param {number} at
   */
  constructor(bytes, at) {
    this.bytes = bytes;
    this.at = at;
  }

  /** @returns {number} */
  next() {
    let byte = this.bytes[this.at++];
    let value = byte & 127;
    for (let weight = 128; byte > 127; weight *= 128) {
      byte = this.bytes[this.at++];
      value += (byte & 127) * weight;
    }
    return value;
  }

  /** @returns {number} */
  signed() {
    const value = this.next();
    // Bitwise operators keep the low bits of any whole number, but only 32 of them.
    return value & 1 ? (1 - value) / 2 : value / 2;
  }
}

/**
 * @param {PackedTimeline} packed
 * @returns {Promise<Trace>}
 */
export async function unpackTrace(packed) {
  /** @type {Outline} */
  const outline = await unpack(packed.outline).json();
  const bytes = new Uint8Array(await unpack(packed.steps).arrayBuffer());
  const count = outline.waves.reduce((sum, { steps }) => sum + steps, 0);
  const slotOf = (/** @type {{simd: number, slot: number}} */ { simd, slot }) => simd * 256 + slot;
  const slots = [...new Set(outline.waves.map(slotOf))].sort((a, b) => a - b);
  /** @type {Trace} */
  const trace = {
    ...outline,
    waves: [],
    lanes: slots.map(() => []),
    begin: outline.resident.at(0)?.[0] ?? Infinity,
    end: outline.resident.at(-1)?.[0] ?? 0,
    depth: 0,
    time: new Float64Array(count),
    stall: new Float32Array(count),
    duration: new Float32Array(count),
    site: new Uint32Array(count),
    activity: new Uint8Array(count),
    accesses: new Uint32Array(count),
    bytes,
  };
  const numbers = new Numbers(bytes, 0);
  const activities = {
    own: Uint8Array.from(outline.sites, ([, state, unit]) => activityOf(state, unit)),
    awaited: Uint8Array.from(outline.sites, ([, , unit]) => activityOf("wait", unit)),
  };
  for (const brief of outline.waves) {
    const first = trace.waves.at(-1)?.last ?? 0;
    const wave = { ...brief, first, last: first + brief.steps, lane: slots.indexOf(slotOf(brief)) };
    readSteps(trace, wave, numbers, activities);
    trace.waves.push(wave);
    trace.lanes[wave.lane].push(wave);
    trace.begin = Math.min(trace.begin, wave.begin);
    trace.end = Math.max(trace.end, wave.end);
    trace.depth = wave.marks.reduce((most, [, depth]) => Math.max(most, depth + 1), trace.depth);
  }
  return trace;
}

/**
 * @param {Trace} trace
 * @param {Wave} wave
 * @param {Numbers} numbers
 * @param {{own: Uint8Array, awaited: Uint8Array}} activities For each site, its activity and that of a wait for it.
 */
function readSteps({ time, stall, duration, site, activity, accesses }, wave, numbers, { own, awaited }) {
  const wait = activityOf("wait", null);
  let number = 0;
  let end = wave.begin;
  for (let step = wave.first; step < wave.last; step++) {
    number += numbers.signed();
    const start = end + numbers.signed();
    const stalled = numbers.signed();
    end = start + stalled + numbers.signed();
    site[step] = number;
    time[step] = start;
    stall[step] = stalled;
    duration[step] = end - start;
    activity[step] = own[number];
    if (own[number] === wait) {
      accesses[step] = numbers.at;
      let left = numbers.next();
      if (left > 0) activity[step] = awaited[site[step - numbers.next()]];
      while (--left > 0) numbers.next();
    }
  }
}

/**
 * @param {Trace} trace
 * @param {number} step
 * @returns {number[]} The steps that it waited for. The one that it ended on comes first.
 */
export function awaitedSteps({ bytes, accesses }, step) {
  const numbers = new Numbers(bytes, accesses[step]);
  return Array.from({ length: accesses[step] > 0 ? numbers.next() : 0 }, () => step - numbers.next());
}

/**
 * @param {Float64Array} times
 * @param {number} first
 * @param {number} last
 * @param {number} time
 * @returns {number} The last step from `first` up to `last` that starts by `time`, or `first - 1`.
 */
export function stepBy(times, first, last, time) {
  // Callers move on in time, so the step is mostly near `first`.
  let reach = 4;
  while (first + reach < last && times[first + reach] <= time) {
    first += reach;
    reach *= 4;
  }
  last = Math.min(last, first + reach);
  while (first < last) {
    const middle = (first + last) >>> 1;
    if (times[middle] <= time) first = middle + 1;
    else last = middle;
  }
  return first - 1;
}

/**
 * @param {Trace} trace
 * @param {number} lane
 * @param {number} time
 * @returns {Run | null} The instruction that runs then. A gap belongs to the one after it.
 */
export function runAt(trace, lane, time) {
  const wave = trace.lanes[lane]?.find(({ begin, end }) => begin <= time && time < end);
  if (!wave) return null;
  const step = stepBy(trace.time, wave.first, wave.last, time);
  const isOver = step < wave.first || time >= trace.time[step] + trace.duration[step];
  return { wave, step: Math.min(isOver ? step + 1 : step, wave.last - 1) };
}

/**
 * @param {Trace} trace
 * @param {number} site
 * @returns {Run | null} The run that takes longest, with the gap before it.
 */
export function longestRun({ waves, site: sites, time, duration }, site) {
  /** @type {Run | null} */
  let longest = null;
  let most = -Infinity;
  for (const wave of waves) {
    for (let step = wave.first; step < wave.last; step++) {
      if (sites[step] !== site) continue;
      const cycles =
        time[step] + duration[step] - (step > wave.first ? time[step - 1] + duration[step - 1] : wave.begin);
      if (cycles > most) [longest, most] = [{ wave, step }, cycles];
    }
  }
  return longest;
}
