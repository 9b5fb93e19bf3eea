// The source pane. A line's heat is that of its own instructions and of all that was inlined there.

import { fileName, report, shareOf, sources } from "./data.js";
import { make, part, percent, styled, withMatch } from "./dom.js";
import { List } from "./list.js";
import { on, selectLine, state } from "./state.js";

/** @import { Child } from "./dom.js" */

const KEYWORDS =
  "and|auto|bool|break|char|class|const|constexpr|continue|def|do|double|elif|else|float|for|if|import|in|int|long|" +
  "not|or|return|static|struct|template|typename|unsigned|using|void|while|__\\w+__";
/** A comment, or else a keyword. */
const [CPP, PYTHON] = ["//", "#"].map((comment) => new RegExp(`(${comment}.*)|\\b(${KEYWORDS})\\b`));

const filePicker = part("file", HTMLSelectElement);

/** @type {Map<number, Map<number, number>>} The exposed cycles of each line of each file. */
let lineCosts = new Map();
let shownFile = -1;
/** @type {number[]} The line of each row. Without the file's text, only those that have code are listed. */
let shownLines = [];
let hottestLine = 1;

const sourceList = new List(part("source-lines", HTMLElement), sourceRow, (row) =>
  selectLine({ file: shownFile, line: shownLines[row] }),
);

/**
 * @param {string} text
 * @returns {Child[]}
 */
function highlighted(text) {
  const syntax = fileName(shownFile).endsWith(".py") ? PYTHON : CPP;
  return text
    .split(syntax)
    .map((piece, index) => piece && (index % 3 ? make(index % 3 === 1 ? "i" : "em", piece) : piece));
}

/**
 * @param {number} row
 * @returns {HTMLElement}
 */
function sourceRow(row) {
  const line = shownLines[row];
  const exposed = lineCosts.get(shownFile)?.get(line);
  const text = (sources[shownFile]?.[line - 1] ?? `${fileName(shownFile)}:${line || "?"}`).slice(0, 400);
  const share = state.kernel && exposed ? shareOf(state.kernel, exposed) : 0;
  const element = make(
    exposed === undefined ? "div.row.cold" : "div.row",
    make("span.label", line > 0 && String(line)),
    make("span.text", ...(withMatch(text, state.query) ?? highlighted(text))),
    share >= 0.0005 && make("span.share", percent(share)),
  );
  element.title = text.trim();
  return styled(element, { "--hot": Math.sqrt((exposed ?? 0) / hottestLine) });
}

/** @param {number} file */
function showFile(file) {
  if (file !== shownFile) {
    const [lines, costs] = [sources[file], lineCosts.get(file) ?? new Map()];
    shownFile = file;
    shownLines = lines ? lines.map((_, index) => index + 1) : [...costs.keys()].sort((a, b) => a - b);
    hottestLine = [...costs.values()].reduce((most, cost) => Math.max(most, cost), 1);
    filePicker.value = String(file);
    filePicker.title = report.files[file].path;
    part("source-note", HTMLElement).textContent = lines
      ? ""
      : "This file was not found. --source-map FROM=TO says where it is.";
  }
  sourceList.show(shownLines.length, state.place?.file === file ? shownLines.indexOf(state.place.line) : -1);
}

/** @returns {number[]} The files of the kernel that is shown. */
export function kernelFiles() {
  return [...lineCosts.keys()];
}

on("kernel", () => {
  const kernel = state.kernel;
  /** @type {Map<number, number>} */
  const fileCosts = new Map();
  lineCosts = new Map();
  for (const { stack, exposed } of kernel?.instructions ?? []) {
    // With recursive templates a line can be in a stack many times.
    stack.forEach(({ file, line }, depth) => {
      const costs = lineCosts.get(file) ?? new Map();
      lineCosts.set(file, costs);
      if (stack.findIndex((place) => place.file === file) === depth)
        fileCosts.set(file, (fileCosts.get(file) ?? 0) + exposed);
      if (stack.findIndex((place) => place.file === file && place.line === line) === depth) {
        costs.set(line, (costs.get(line) ?? 0) + exposed);
      }
    });
  }
  const files = [...fileCosts].sort((a, b) => b[1] - a[1]);
  const options = files.map(
    ([file, cost]) => new Option(`${fileName(file)} · ${percent(kernel ? shareOf(kernel, cost) : 0)}`, String(file)),
  );
  filePicker.replaceChildren(...options);
  part("source", HTMLElement).hidden = files.length === 0;
  shownFile = -1;
  if (files.length > 0) showFile(files[0][0]);
});
on("selection", () => shownFile >= 0 && showFile(state.place?.file ?? shownFile));
on("query", () => sourceList.draw());
filePicker.addEventListener("change", () => {
  const file = Number(filePicker.value);
  const [line] = [...(lineCosts.get(file) ?? [])].reduce((most, next) => (next[1] > most[1] ? next : most));
  selectLine({ file, line });
});
