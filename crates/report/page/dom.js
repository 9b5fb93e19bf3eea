// Making elements, and writing figures. Text only ever becomes text nodes, so nothing in a capture can be markup.

/** @import { Counts } from "./types" */

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @param {string} tag A tag, then any classes after dots.
 * @param {Child[]} children
 * @returns {HTMLElement}
 */
export function make(tag, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes);
  element.append(...children.filter((child) => typeof child === "string" || child instanceof Node));
  return element;
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 * @returns {SVGElement}
 */
export function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * @param {HTMLElement} element
 * @param {Record<string, string | number>} properties
 * @returns {HTMLElement} The element.
 */
export function styled(element, properties) {
  for (const [name, value] of Object.entries(properties)) element.style.setProperty(name, String(value));
  return element;
}

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
export function part(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`the page lacks #${id}`);
  return element;
}

/**
 * @param {string} text
 * @param {() => void} action
 * @returns {HTMLElement}
 */
export function link(text, action) {
  const button = make("button.link", text);
  button.addEventListener("click", action);
  return button;
}

/**
 * @param {string} colour
 * @returns {HTMLElement}
 */
export function swatch(colour) {
  return styled(make("span.swatch"), { background: colour });
}

/**
 * @param {string} text
 * @param {string} query In lower case.
 * @returns {Child[] | null} The text with its first match marked, if it has one.
 */
export function withMatch(text, query) {
  const at = query ? text.toLowerCase().indexOf(query) : -1;
  return at < 0
    ? null
    : [text.slice(0, at), make("mark", text.slice(at, at + query.length)), text.slice(at + query.length)];
}

const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const ROUGH = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/**
 * @param {number} value
 * @returns {string}
 */
export function whole(value) {
  return WHOLE.format(value);
}

/**
 * @param {number} value
 * @returns {string} At most six characters.
 */
export function rough(value) {
  return value >= 99_999
    ? SHORT.format(value)
    : value >= 100
      ? whole(value)
      : ROUGH.format(Math.round(value * 100) / 100);
}

/**
 * @param {number} share
 * @returns {string}
 */
export function percent(share) {
  return `${(100 * share).toFixed(share > 0 && share < 0.0995 ? 1 : 0)}%`;
}

/**
 * @param {number} address
 * @returns {string}
 */
export function hex(address) {
  return `0x${address.toString(16)}`;
}

/**
 * @param {Counts} counts
 * @returns {[name: string, share: number][]} The shares that apply.
 */
export function countedShares(counts) {
  /** @type {[string, number][]} */
  const shares = [
    ["bank conflicts", counts.lds_conflict_cycles / counts.lds_cycles],
    ["coalesced", counts.ideal_cache_lines / counts.cache_lines],
    ["cache hits", counts.cache_hits / counts.loaded_cache_lines],
    ["lanes active", counts.active_lanes / counts.lanes],
  ];
  return shares.filter(([, share]) => Number.isFinite(share));
}
