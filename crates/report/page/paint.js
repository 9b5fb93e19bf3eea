// Drawing the timeline. Each lane is sampled a few times in each pixel, so a frame costs the same at any zoom.

import { ACTIVITIES } from "./data.js";
import { make, styled, whole } from "./dom.js";
import { IDLE, STALL, awaitedSteps, stepBy } from "./waves.js";

/** @import { Scene, Trace, Wave } from "./types" */

/** Where the parts are, in CSS pixels. */
export const LAYOUT = { left: 84, right: 10, axis: 20, resident: 22, mix: 52, lanes: 104, bottom: 8 };
/** The height of a row of scopes, and the most such rows in a lane. */
export const [SCOPE, MOST_SCOPES] = [11, 3];

/** The samples in a column of pixels, over all lanes. */
const COLUMN_SAMPLES = 64;
/** The samples of a lane hold an activity, or this where it has no wave. */
const NONE = ACTIVITIES.length;
/** The activities before this one are issues, which can stall. */
const ISSUES = STALL;

export class Painter {
  /** @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    this.canvas = canvas;
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.strip = new OffscreenCanvas(1, 1);
    /** @type {Record<string, string>} */
    this.colours = {};
    /** @type {number[][]} The red, green and blue of each activity. */
    this.channels = [];
    this.readColours();
  }

  /** A canvas cannot use the style sheet's variables, so they are resolved through an element. */
  readColours() {
    const probe = document.body.appendChild(make("span"));
    for (const name of [
      ...ACTIVITIES.map(({ key }) => key),
      "panel",
      "raised",
      "line",
      "text",
      "dim",
      "accent",
      "heat",
    ]) {
      this.colours[name] = getComputedStyle(styled(probe, { color: `var(--${name})` })).color;
    }
    probe.remove();
    const names = [...ACTIVITIES.map(({ key }) => key), "panel"];
    this.channels = names.map((name) => this.colours[name].match(/[\d.]+/g)?.map(Number) ?? []);
  }

  /** @param {Scene} scene */
  paint(scene) {
    const { canvas, pen } = this;
    const height = LAYOUT.lanes + scene.trace.lanes.length * scene.laneHeight + LAYOUT.bottom;
    const [across, down] = [canvas.clientWidth, height].map((length) => Math.round(length * devicePixelRatio));
    if (canvas.width !== across || canvas.height !== down) Object.assign(canvas, { width: across, height: down });
    canvas.style.height = `${height}px`;
    pen.resetTransform();
    pen.clearRect(0, 0, across, down);
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, {
      font: "11px Inter, system-ui, sans-serif",
      textBaseline: "middle",
      imageSmoothingEnabled: false,
    });
    this.labels(scene);
    pen.translate(LAYOUT.left, 0);
    pen.save();
    pen.beginPath();
    pen.rect(0, 0, scene.width, height);
    pen.clip();
    pen.textAlign = "left";
    this.lanes(scene);
    this.axis(scene);
    this.resident(scene);
    for (const wave of scene.trace.waves) {
      if (wave.end > scene.from && wave.begin < scene.from + scene.width * scene.scale) this.overlay(scene, wave);
    }
    this.picked(scene);
    for (const time of scene.trace.losses) this.box("heat", xOf(scene, time), LAYOUT.axis, 1, height);
    pen.restore();
  }

  /**
   * @param {string} colour
   * @param {[x: number, y: number, width: number, height: number]} place
   */
  box(colour, ...place) {
    this.pen.fillStyle = this.colours[colour];
    this.pen.fillRect(...place);
  }

  /** @param {Scene} scene */
  labels({ trace, laneHeight }) {
    const { pen } = this;
    Object.assign(pen, { fillStyle: this.colours.dim, textAlign: "left" });
    pen.fillText("cycles", 12, LAYOUT.axis / 2 + 1);
    pen.fillText("occupancy", 12, LAYOUT.axis + LAYOUT.resident / 2);
    pen.fillText("activity", 12, LAYOUT.axis + LAYOUT.resident + LAYOUT.mix / 2 + 4);
    trace.lanes.forEach(([{ simd, slot }], lane) => {
      const y = LAYOUT.lanes + (lane + 0.5) * laneHeight;
      if (simd !== trace.lanes[lane - 1]?.[0].simd) pen.fillText(`SIMD ${simd}`, 12, y);
      if (laneHeight >= 10) pen.fillText(String(slot), LAYOUT.left - 18, y);
    });
  }

  /** @param {Scene} scene */
  axis(scene) {
    const { from, scale, width, trace } = scene;
    const power = 10 ** Math.floor(Math.log10(Math.max(110 * scale, 1)));
    const spacing = [1, 2, 5, 10].map((factor) => factor * power).find((cycles) => cycles >= 90 * scale) ?? power;
    for (let tick = Math.max(0, Math.floor((from - trace.begin) / spacing)); ; tick++) {
      const x = Math.round(xOf(scene, trace.begin + tick * spacing));
      if (x > width) return;
      this.box("line", x, 4, 1, LAYOUT.axis - 4);
      this.pen.fillStyle = this.colours.dim;
      this.pen.fillText(whole(tick * spacing), x + 5, LAYOUT.axis / 2 + 1);
    }
  }

  /**
   * The waves on the whole shader engine.
   * @param {Scene} scene
   */
  resident(scene) {
    const { pen } = this;
    const { resident } = scene.trace;
    const [most, floor] = [
      resident.reduce((most, [, waves]) => Math.max(most, waves), 1),
      LAYOUT.axis + LAYOUT.resident,
    ];
    let point = -1;
    pen.beginPath();
    pen.moveTo(0, floor);
    for (let x = 0, y = floor; x <= scene.width; x++) {
      while (point + 1 < resident.length && resident[point + 1][0] <= scene.from + x * scene.scale) point++;
      const next = x === scene.width || point < 0 ? floor : floor - ((LAYOUT.resident - 2) * resident[point][1]) / most;
      if (next !== y) {
        pen.lineTo(x, y);
        pen.lineTo(x, (y = next));
      }
    }
    Object.assign(pen, { fillStyle: this.colours.accent, globalAlpha: 0.28 });
    pen.fill();
    Object.assign(pen, { fillStyle: this.colours.text, globalAlpha: 1 });
    pen.fillText(`up to ${whole(most)} waves on the shader engine`, 8, floor - 8);
  }

  /**
   * The lanes, and above them how many waves are in each activity.
   * @param {Scene} scene
   */
  lanes(scene) {
    const { trace, width, laneHeight } = scene;
    const { channels, pen, strip } = this;
    const lanes = trace.lanes.length;
    const depth = Math.max(2, Math.min(16, Math.floor(COLUMN_SAMPLES / lanes)));
    // A row for each lane, and then the chart.
    const image = new ImageData(width, lanes + LAYOUT.mix);
    const pixels = image.data;
    const counts = new Uint16Array(width * (NONE + 1));
    const samples = new Uint8Array(width * depth);
    const marks = trace.lanes.map((waves, lane) => {
      const marked = sample(scene, waves, samples);
      for (let x = 0, at = 0, to = 4 * lane * width; x < width; x++) {
        let red = 0;
        let green = 0;
        let blue = 0;
        for (const end = at + depth; at < end; at++) {
          const colour = channels[samples[at]];
          counts[x * (NONE + 1) + samples[at]]++;
          red += colour[0];
          green += colour[1];
          blue += colour[2];
        }
        pixels[to++] = red / depth;
        pixels[to++] = green / depth;
        pixels[to++] = blue / depth;
        pixels[to++] = 255;
      }
      return marked;
    });
    // Where a pixel holds many instructions the chart is smoothed, or it would show only which were sampled.
    const reach = Math.min(4, Math.floor(scene.scale / 24));
    for (let x = 0; x < width; x++) {
      const [first, last] = [Math.max(x - reach, 0), Math.min(x + reach, width - 1)];
      const unit = LAYOUT.mix / (lanes * depth * (last - first + 1));
      for (let activity = 0, sum = 0, y = 0; activity < NONE; activity++) {
        for (let near = first; near <= last; near++) sum += counts[near * (NONE + 1) + activity];
        for (const colour = channels[activity]; y + 0.5 < sum * unit; y++) {
          const to = 4 * ((image.height - 1 - y) * width + x);
          for (let channel = 0; channel < 4; channel++) pixels[to + channel] = channel < 3 ? colour[channel] : 255;
        }
      }
    }
    if (strip.width !== width || strip.height !== image.height) Object.assign(strip, { width, height: image.height });
    strip.getContext("2d")?.putImageData(image, 0, 0);
    pen.drawImage(strip, 0, lanes, width, LAYOUT.mix, 0, LAYOUT.axis + LAYOUT.resident + 4, width, LAYOUT.mix);
    marks.forEach((marked, lane) => {
      const [top, height] = barOf(scene, lane);
      pen.drawImage(strip, 0, lane, width, 1, 0, top, width, height);
      // An underline that is everywhere points at nothing.
      const isSparse = marked.length < width / 12 && laneHeight >= 10;
      if (isSparse) for (const [from, to] of marked) this.box("text", from, top + height - 1, to - from, 1.5);
    });
  }

  /**
   * A wave's start, its scopes, and the names of those of its instructions that are wide enough.
   * @param {Scene} scene
   * @param {Wave} wave
   */
  overlay(scene, wave) {
    const { trace, from, scale, width, names } = scene;
    const [top, height] = barOf(scene, wave.lane);
    if (wave.end - wave.begin > 8 * scale) this.box("panel", xOf(scene, wave.begin), top, 1, height);
    const drawn = new Array(MOST_SCOPES).fill(-1);
    for (const [name, depth, begin, end] of wave.marks) {
      const [left, right] = [xOf(scene, begin), xOf(scene, end ?? begin)];
      if (left > width) break;
      if (depth >= MOST_SCOPES || right < drawn[depth]) continue;
      const y = LAYOUT.lanes + wave.lane * scene.laneHeight + depth * SCOPE;
      drawn[depth] = right + 1;
      this.box(
        end === null ? "text" : "issue-scalar",
        Math.max(left, -1),
        y,
        Math.max(Math.min(right, width) - Math.max(left, -1) - 1, 1.5),
        SCOPE - 1,
      );
      this.name(name, left, right, y + SCOPE / 2);
    }
    const first = Math.max(wave.first, stepBy(trace.time, wave.first, wave.last, from));
    const last = stepBy(trace.time, first, wave.last, from + width * scale);
    if (last - first > 6 * width || height < 10) return;
    for (let step = first; step <= last; step++) {
      const [left, right] = [xOf(scene, trace.time[step]), xOf(scene, trace.time[step] + trace.duration[step])];
      if (right - left >= 5) this.box("panel", left - 0.25, top, 0.5, height);
      if (trace.activity[step] < IDLE) this.name(names[trace.site[step]], left, right, top + height / 2 + 0.5);
    }
  }

  /**
   * Writes a name between two places, if it fits there.
   * @param {string} text
   * @param {number} left
   * @param {number} right
   * @param {number} y
   */
  name(text, left, right, y) {
    const x = Math.max(left, 0) + 4;
    if (right - x < 30 || this.pen.measureText(text).width > right - x - 2) return;
    this.pen.fillStyle = "#10141c";
    this.pen.fillText(text, x, y);
  }

  /**
   * The selected run, with an arrow to each access that it waited for.
   * @param {Scene} scene
   */
  picked(scene) {
    const { trace, picked } = scene;
    if (!picked) return;
    const { pen } = this;
    const [top, height] = barOf(scene, picked.wave.lane);
    const place = (/** @type {number} */ time) => Math.max(-4000, Math.min(xOf(scene, time), scene.width + 4000));
    const [left, right] = [0, trace.duration[picked.step]].map((offset) => place(trace.time[picked.step] + offset));
    const path = new Path2D();
    path.rect(left, top, Math.max(right - left, 1), height);
    for (const access of awaitedSteps(trace, picked.step)) {
      const [from, to] = [(left + right) / 2, place(trace.time[access] + trace.stall[access])];
      const rise = Math.min(10 + (from - to) / 9, 46);
      path.moveTo(from, top);
      path.bezierCurveTo(from, top - rise, to, top - rise, to, top);
      path.moveTo(to - 2.5, top - 4);
      path.lineTo(to, top);
      path.lineTo(to + 3, top - 4);
    }
    for (const [colour, lineWidth] of /** @type {const} */ ([
      ["panel", 3.5],
      ["text", 1.4],
    ])) {
      Object.assign(pen, { strokeStyle: this.colours[colour], lineWidth, lineJoin: "round" });
      pen.stroke(path);
    }
  }
}

/**
 * @param {Scene} scene
 * @param {number} time
 * @returns {number}
 */
function xOf({ from, scale }, time) {
  return (time - from) / scale;
}

/**
 * @param {Trace} trace
 * @returns {number} The height that scopes take at the top of each lane.
 */
export function scopeHeight({ depth }) {
  return Math.min(depth, MOST_SCOPES) * SCOPE;
}

/**
 * @param {Scene} scene
 * @param {number} lane
 * @returns {[top: number, height: number]} Where its instructions are drawn.
 */
function barOf({ trace, laneHeight }, lane) {
  const scopes = scopeHeight(trace);
  return [LAYOUT.lanes + lane * laneHeight + scopes, laneHeight - scopes - (laneHeight >= 14 ? 2 : 1)];
}

/**
 * Fills `samples` with the activity of a lane at each.
 * @param {Scene} scene
 * @param {Wave[]} waves
 * @param {Uint8Array} samples
 * @returns {[from: number, to: number][]} The pixels in which the marked site runs.
 */
function sample({ trace, from, scale, width, marked }, waves, samples) {
  const depth = samples.length / width;
  const { time, stall, duration, activity, site } = trace;
  // The samples keep their times as the view pans, so that the picture moves and does not shimmer.
  const [interval, start] = [scale / depth, Math.round(from / scale) * depth];
  /** @type {[number, number][]} */
  const runs = [];
  samples.fill(NONE);
  for (const { begin, end, first, last, whole: isWhole } of waves) {
    const until = isWhole ? end : time[last - 1];
    const beyond = Math.min(samples.length, Math.ceil(until / interval) - start);
    for (let at = Math.max(0, Math.ceil(begin / interval) - start), step = first - 1; at < beyond; at++) {
      // Off the even grid, which would beat against the period of a loop.
      const now = (start + at + (((start + at) * 0.618034) % 1)) * interval;
      if (step + 1 < last && time[step + 1] <= now) step = stepBy(time, step + 1, last, now);
      const into = step < first ? Infinity : now - time[step];
      if (step < first || into >= duration[step]) {
        samples[at] = IDLE;
        continue;
      }
      samples[at] = activity[step] < ISSUES && into < stall[step] ? STALL : activity[step];
      if (site[step] === marked) {
        const [x, run] = [Math.floor(at / depth), runs.at(-1)];
        if (run && run[1] >= x) run[1] = x + 1;
        else runs.push([x, x + 1]);
      }
    }
  }
  return runs;
}
