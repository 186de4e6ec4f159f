// The parts of the page that only tell: each takes its section of the state.

import { byId, html, paint, setText, spoken, svg } from "./dom.js";

const MOST_METRICS = 5;

const empty = (text) => html("p", { class: "empty" }, text);

function figure(value) {
  if (value === null || value === undefined) return "–";
  return Number.isInteger(value) ? String(value) : String(Number(value.toPrecision(3)));
}

function curve([name, points]) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const share = (value, all) => (value - Math.min(...all)) / (Math.max(...all) - Math.min(...all)) || 0;
  const line = points.map(([x, y]) => `${100 * share(x, xs)},${28 - 26 * share(y, ys)}`);
  const range = `${figure(Math.min(...ys))} to ${figure(Math.max(...ys))}, over ${xs.at(-1) - xs[0]} transitions`;
  return html(
    "figure",
    { class: "curve" },
    html("figcaption", {}, html("span", {}, spoken(name)), html("b", {}, figure(ys.at(-1)))),
    ...(points.length < 2 ? [] : [
      svg("svg", { viewBox: "0 0 100 30", preserveAspectRatio: "none" }, svg("polyline", { points: line.join(" ") })),
      html("small", { class: "dim" }, range),
    ]),
  );
}

export const cards = {
  faults(faults) {
    const row = ({ node, level, text }) => html("p", { class: level }, html("b", {}, node), html("span", {}, text));
    byId("faults").replaceChildren(...faults.map(row));
  },

  panels(panels) {
    const canvases = byId("panels").querySelectorAll("canvas"); // used again, so that none flickers
    const panel = ({ caption, src }, index) => {
      const canvas = canvases[index] ?? html("canvas");
      paint(canvas, src);
      return html("figure", { title: caption }, canvas, html("figcaption", {}, caption));
    };
    byId("panels").replaceChildren(...(panels.length ? panels.map(panel) : [empty("The policy has not chosen yet.")]));
  },

  score(score) {
    const { episodes, finished, steps, decisions, metrics = [], lines = [] } = score ?? {};
    let counts = decisions ? `${decisions} decisions` : "";
    if (episodes) counts = finished < episodes ? `${finished + 1} of ${episodes}, step ${steps + 1}` : `all ${episodes} played`;
    setText(byId("episode"), counts);
    const row = (tag, cells) => html("tr", {}, ...cells.map((cell) => html(tag, {}, cell)));
    const rows = metrics.slice(0, MOST_METRICS).map(([name, ...values]) => row("td", [spoken(name), ...values.map(figure)]));
    const none = decisions ? "A replay compares decisions, and scores nothing." : "There is no score yet.";
    byId("score").replaceChildren(
      rows.length ? html("table", {}, row("th", ["", "so far", "mean"]), ...rows) : empty(none),
      ...lines.map((line) => html("p", { class: "line dim" }, line)),
    );
  },

  learning(learning) {
    setText(byId("weights"), learning?.weights ? `weights ${learning.weights}` : "");
    const none = learning ? "Waiting for the first update." : "None is running.";
    byId("learning").replaceChildren(...(learning?.curves.length ? learning.curves.map(curve) : [empty(none)]));
  },

  health(nodes) {
    const row = ({ name, level, text, warning }) =>
      html("p", { class: `node ${level}`, title: `${text}\n${warning}`.trim() }, html("span", {}, name), html("span", { class: "dim" }, text));
    byId("health").replaceChildren(...(nodes.length ? nodes.map(row) : [empty("No node has been heard.")]));
  },
};
