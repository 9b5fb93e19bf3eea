// Searching a kernel's assembly, its addresses and its sources.

import { sources } from "./data.js";
import { hex, part, whole } from "./dom.js";
import { kernelFiles } from "./source.js";
import { announce, on, select, selectLine, state } from "./state.js";

/** @import { Place } from "./types" */

export const searchBox = part("search", HTMLInputElement);

/** @type {(number | Place)[]} Instructions, then source lines. */
let matches = [];
let currentMatch = 0;

function findMatches() {
  const query = (state.query = searchBox.value.trim().toLowerCase());
  const instructions = query ? (state.kernel?.instructions ?? []) : [];
  const isMatch = (/** @type {string | undefined} */ text) => text?.toLowerCase().includes(query);
  const inCode = instructions.flatMap(({ text, starts, address }, index) =>
    isMatch(text) || isMatch(starts) || [query, `0x${query}`].includes(hex(address)) ? [index] : [],
  );
  const inSources = (query ? kernelFiles() : []).flatMap((file) =>
    (sources[file] ?? []).flatMap((text, index) => (isMatch(text) ? [{ file, line: index + 1 }] : [])),
  );
  matches = [...inCode, ...inSources];
  currentMatch = 0;
  showMatchCount();
  announce("query");
}

function showMatchCount() {
  const count = matches.length > 0 ? `${whole(currentMatch + 1)} of ${whole(matches.length)}` : "no match";
  part("matches", HTMLOutputElement).value = state.query && count;
}

/** @param {number} move */
function goToMatch(move) {
  if (matches.length === 0) return;
  currentMatch = (currentMatch + move + matches.length) % matches.length;
  const match = matches[currentMatch];
  if (typeof match === "number") select(match);
  else selectLine(match);
  showMatchCount();
}

searchBox.addEventListener("input", () => {
  findMatches();
  goToMatch(0);
});
searchBox.addEventListener("keydown", ({ key, shiftKey }) => {
  if (key === "Enter") goToMatch(shiftKey ? -1 : 1);
  if (key === "Escape") part("instructions", HTMLElement).focus();
});
on("kernel", findMatches);
