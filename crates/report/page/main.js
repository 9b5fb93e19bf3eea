// The header, the keys that work anywhere, and the start.

import "./assembly.js";
import "./summary.js";
import { report } from "./data.js";
import { make, part, whole } from "./dom.js";
import { searchBox } from "./search.js";
import { announce, costliest, on, select, showKernel, state } from "./state.js";
import { fit, pan, zoom } from "./timeline.js";

const kernelPicker = part("kernel", HTMLSelectElement);
const keysDialog = part("keys", HTMLDialogElement);
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function switchTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : prefersDark.matches;
  style.colorScheme = isDark ? "light" : "dark";
  announce("theme");
}

/** @param {number} move */
function goByCost(move) {
  const order = costliest();
  select(order[Math.max(0, Math.min(order.length - 1, order.indexOf(state.instruction) + move))]);
}

function goToLoad() {
  const access = state.kernel?.instructions[state.instruction]?.waits_for?.[0];
  if (access) select(access.instruction);
}

/** @param {number} index */
function openKernel(index) {
  showKernel(report.kernels.at(index));
  select(costliest()[0]);
}

/** @type {Record<string, (() => void) | undefined>} */
const KEYS = {
  "/": () => searchBox.select(),
  "?": () => keysDialog.showModal(),
  0: fit,
  a: () => pan(-120),
  d: () => pan(120),
  l: goToLoad,
  n: () => goByCost(1),
  p: () => goByCost(-1),
  s: () => zoom(1.5),
  t: switchTheme,
  w: () => zoom(1 / 1.5),
};

addEventListener("keydown", (event) => {
  const action = KEYS[event.key.toLowerCase()];
  if (!action || event.target === searchBox || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});
part("theme", HTMLElement).addEventListener("click", switchTheme);
part("help", HTMLElement).addEventListener("click", () => keysDialog.showModal());
prefersDark.addEventListener("change", () => announce("theme"));
kernelPicker.addEventListener("change", () => openKernel(kernelPicker.selectedIndex));

on("kernel", () => {
  const { kernel } = state;
  const heading = part("kernel-name", HTMLElement);
  heading.textContent = heading.title = kernel?.name ?? report.name;
  heading.hidden = report.kernels.length > 1;
  kernelPicker.hidden = !heading.hidden;
  kernelPicker.selectedIndex = kernel ? report.kernels.indexOf(kernel) : -1;
  const dispatches = kernel?.dispatches ?? [];
  const facts = [
    report.target,
    kernel?.modelled && "modelled",
    dispatches.length === 1 ? `${whole(dispatches[0].duration)} cycles` : `${whole(dispatches.length)} dispatches`,
    kernel && `${whole(kernel.waves)} traced ${kernel.waves === 1 ? "wave" : "waves"}`,
  ];
  part("facts", HTMLElement).replaceChildren(...facts.flatMap((fact) => (fact ? [make("span.chip", fact)] : [])));
});

kernelPicker.append(...report.kernels.map(({ name }) => new Option(name.slice(0, 200))));
openKernel(0);
