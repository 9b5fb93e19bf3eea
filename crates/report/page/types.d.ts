// What the page reads. The report's types are those of src/model, and the timeline's those of src/html/timeline.rs.

export type State = "wait" | "barrier" | "stall" | "issue" | "idle" | "other" | "away";
export type Unit = "matrix" | "valu" | "memory" | "lds" | "scalar";
export type Address = [codeObject: number, address: number];

export interface Place {
  file: number;
  line: number;
}

export interface Counts {
  lanes: number;
  active_lanes: number;
  lds_cycles: number;
  lds_conflict_cycles: number;
  cache_lines: number;
  ideal_cache_lines: number;
  loaded_cache_lines: number;
  cache_hits: number;
}

export interface Modelled extends Counts {
  seconds: number;
  flops: number;
  memory_bytes: number;
  peak_flops_per_second: number;
  peak_bytes_per_second: number;
}

export interface Instruction {
  code_object: number;
  address: number;
  text: string;
  starts?: string;
  runs: number;
  cycles: number;
  exposed: number;
  state: State | null;
  unit: Unit | null;
  loop: number | null;
  stack: Place[];
  waits_for?: { instruction: number; count: number; last: number; lead: number; waited: number }[];
  modelled?: Counts;
}

export interface Limit {
  waves_per_simd: number;
  max_waves_per_simd: number;
  limited_by: string;
  vgprs: number;
  lds_bytes: number;
  workgroup_size: number;
}

export interface Kernel {
  name: string;
  code_object: number;
  address: number;
  dispatches: { dispatch: number; duration: number }[];
  waves: number;
  cycles: number;
  time: { state: State; unit: Unit | null; cycles: number; exposed: number }[];
  utilisation: { unit: Unit; busy: number }[];
  occupancy: { mean: number; peak: number; limit: Limit | null };
  advice: { title: string; evidence: string; action: string; instruction: number | null }[];
  loops: {
    header: number;
    place: Place | null;
    parent: number | null;
    entries: number;
    iterations: number;
    cycles: number;
  }[];
  instructions: Instruction[];
  markers: { name: string; count: number; cycles: number | null }[];
  modelled: Modelled | null;
  notes: string[];
}

export interface Report {
  name: string;
  target: string;
  warnings: string[];
  lower_bounds: boolean;
  kernels: Kernel[];
  files: { path: string }[];
}

export interface PackedTimeline {
  dispatch: number;
  engine: number;
  kernels: Address[];
  outline: string;
  steps: string;
}

export interface WaveOutline {
  kernel: Address;
  cu: number;
  simd: number;
  slot: number;
  begin: number;
  end: number;
  steps: number;
  whole: boolean;
  marks: [name: string, depth: number, begin: number, end: number | null][];
}

export interface Outline {
  sites: [Address, State, Unit | null][];
  waves: WaveOutline[];
  left_out: number;
  resident: [time: number, waves: number][];
  losses: number[];
}

/** A wave, whose steps are those from `first` up to `last` in its trace's arrays. */
export interface Wave extends WaveOutline {
  first: number;
  last: number;
  lane: number;
}

/** A timeline, unpacked. Each typed array has an item for each step. */
export interface Trace extends Outline {
  waves: Wave[];
  /** The waves of each slot, in order. */
  lanes: Wave[][];
  begin: number;
  end: number;
  /** The most scopes that are open at once in a wave. */
  depth: number;
  time: Float64Array;
  stall: Float32Array;
  duration: Float32Array;
  site: Uint32Array;
  /** An index into ACTIVITIES. */
  activity: Uint8Array;
  bytes: Uint8Array;
  /** Where in `bytes` a wait's accesses are; 0 for other steps. */
  accesses: Uint32Array;
}

/** One run of an instruction. */
export interface Run {
  wave: Wave;
  step: number;
}

/** What the timeline shows, and where. Lengths are CSS pixels. */
export interface Scene {
  trace: Trace;
  /** The time at the left edge, and the cycles in a pixel. */
  from: number;
  scale: number;
  width: number;
  laneHeight: number;
  picked: Run | null;
  /** The site whose runs are underlined, or -1. */
  marked: number;
  /** The mnemonic of each site. */
  names: string[];
}
