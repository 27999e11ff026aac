// A line over time, drawn at the size of its box so that its text is never stretched.

import { clock } from "./format.js";

const MARGIN = { left: 66, right: 6, top: 10, bottom: 24 };
const LONGEST_HICCUP = 3;

function shape(tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return node;
}

// The lowest number above `value` that is round, and whose half is round too.
function ceiling(value) {
  const magnitude = 10 ** Math.floor(Math.log10(value));
  return magnitude * [1, 2, 3, 4, 6, 8, 10].find((step) => step * magnitude >= value);
}

// Nothing is drawn across a time for which there is no sample, such as a restart.
function runsIn(points) {
  const runs = [];
  points.forEach(([time, value, seconds], index) => {
    const start = time - seconds;
    if (!index || start - points[index - 1][0] > LONGEST_HICCUP) runs.push([[start, value]]);
    runs.at(-1).push([time, value]);
  });
  return runs;
}

// `points` are [time, value, seconds], for intervals that end at that time. `least` is the lowest that the top of the scale may be.
export function drawChart(svg, points, label, least) {
  const { width, height } = svg.getBoundingClientRect();
  svg.onpointermove = svg.onpointerleave = null;
  if (!points.length) {
    const middle = { x: width / 2, y: height / 2, "text-anchor": "middle" };
    svg.replaceChildren(shape("text", middle, "Nothing has been recorded yet."));
    return;
  }
  const [start, end] = [points[0][0] - points[0][2], points.at(-1)[0]];
  const top = ceiling(Math.max(least, ...points.map(([, value]) => value)));
  const [left, right, floor] = [MARGIN.left, width - MARGIN.right, height - MARGIN.bottom];
  const x = (time) => left + ((time - start) / (end - start || 1)) * (right - left);
  const y = (value) => floor - (value / top) * (floor - MARGIN.top);

  const grid = [0, top / 2, top].flatMap((value) => [
    shape("line", { class: "grid", x1: left, x2: right, y1: y(value), y2: y(value) }),
    shape("text", { x: left - 8, y: y(value) + 4, "text-anchor": "end" }, label(value)),
  ]);
  const times = ["start", "middle", "end"].map((anchor, index) => {
    const time = start + ((end - start) * index) / 2;
    const place = { x: x(time), y: height - 4, "text-anchor": anchor };
    return shape("text", place, clock(time, end - start));
  });
  const runs = runsIn(points).flatMap((run) => {
    const line = `M${run.map(([time, value]) => `${x(time)},${y(value)}`).join("L")}`;
    return [shape("path", { class: "area", d: `${line}V${floor}H${x(run[0][0])}Z` }), shape("path", { class: "line", d: line })];
  });
  const pointer = shape("g", {});
  svg.replaceChildren(...grid, ...times, ...runs, pointer);

  svg.onpointerleave = () => pointer.replaceChildren();
  svg.onpointermove = ({ clientX }) => {
    const at = clientX - svg.getBoundingClientRect().left;
    const [time, value] = points.find(([time]) => x(time) >= at) ?? points.at(-1);
    const place = { class: "reading", x: right, y: MARGIN.top + 16, "text-anchor": "end" };
    pointer.replaceChildren(
      shape("circle", { cx: x(time), cy: y(value), r: 4 }),
      shape("text", place, `${label(value)} at ${clock(time, end - start, true)}`),
    );
  };
}
