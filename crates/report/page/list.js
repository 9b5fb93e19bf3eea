// A list that has elements only for the rows in view, so that its length does not matter.

import { make } from "./dom.js";

/** The height of a row, as `--row` has it. */
export const ROW = 20;

export class List {
  /**
   * @param {HTMLElement} element What scrolls.
   * @param {(index: number) => HTMLElement} makeRow
   * @param {(index: number) => void} choose Called for a click or a key.
   */
  constructor(element, makeRow, choose) {
    this.element = element;
    this.makeRow = makeRow;
    this.length = 0;
    this.current = -1;
    this.rows = make("div");
    element.append(this.rows);
    element.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.show(this.length, this.current, true)).observe(element);
    element.addEventListener("click", (event) => {
      const index = Math.floor((event.clientY - this.rows.getBoundingClientRect().top) / ROW);
      // A drag that selects text to copy is no choice of a row.
      if (index < this.length && getSelection()?.isCollapsed !== false) choose(index);
    });
    element.addEventListener("keydown", (event) => {
      const page = Math.floor(element.clientHeight / ROW) - 1;
      /** @type {Record<string, number | undefined>} */
      const moves = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity };
      const move = moves[event.key];
      if (move === undefined || this.length === 0) return;
      event.preventDefault();
      choose(Math.max(0, Math.min(this.length - 1, this.current + move)));
    });
  }

  /**
   * @param {number} length
   * @param {number} current The selected row, which is brought into view; or -1.
   * @param {boolean} [centred] Puts it in the middle even if it is in view.
   */
  show(length, current, centred = false) {
    Object.assign(this, { length, current });
    this.rows.style.height = `${length * ROW}px`;
    const { scrollTop, clientHeight } = this.element;
    const [above, below] = [scrollTop - current * ROW, (current + 1) * ROW - scrollTop - clientHeight];
    // A step past the edge scrolls by a row, and a leap lands in the middle.
    const beyond = Math.max(above, below);
    if (current >= 0 && (centred || beyond > ROW)) this.element.scrollTop = (current + 0.5) * ROW - clientHeight / 2;
    else if (current >= 0 && beyond > 0) this.element.scrollTop += above > 0 ? -above : below;
    this.draw();
  }

  draw() {
    const first = Math.max(0, Math.floor(this.element.scrollTop / ROW) - 4);
    const count = Math.max(0, Math.min(this.length - first, Math.ceil(this.element.clientHeight / ROW) + 8));
    const rows = Array.from({ length: count }, (_, offset) => {
      const [index, row] = [first + offset, this.makeRow(first + offset)];
      Object.assign(row, {
        id: `${this.element.id}-${index}`,
        role: "option",
        ariaSelected: String(index === this.current),
      });
      row.style.top = `${index * ROW}px`;
      return row;
    });
    this.rows.replaceChildren(...rows);
    this.element.setAttribute("aria-activedescendant", rows[this.current - first]?.id ?? "");
  }
}
