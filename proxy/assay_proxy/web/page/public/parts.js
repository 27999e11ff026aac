// What both of the public views are built from.

import { element, fillTable, numberColumn, pill, remark, withKey } from "../dom.js";
import { ago, BLOCK_TONES, count } from "../format.js";

const SATOSHIS = 1e8;
const eightDecimals = new Intl.NumberFormat(undefined, { minimumFractionDigits: 2, maximumFractionDigits: 8 });
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const coins = (satoshis) => eightDecimals.format(satoshis / SATOSHIS);
// Owners of small miners know a difficulty as 4.29G, which is how their own screens show it.
export const shortDifficulty = (value) => (value ? compact.format(value).replace("B", "G") : "–");
export const orDash = (value, format) => (value ? format(value) : "–");

export const card = (key, className, title, ...content) =>
  withKey(key, element("section", { className: `card ${className}` }, element("h2", { className: "name" }, title), ...content));

export function figures(values) {
  const figure = ([title, value]) => element("div", {}, element("dt", {}, title), element("dd", {}, value));
  return element("dl", { className: "figures" }, ...Object.entries(values).map(figure));
}

export function table(columns, rows, keyOf, whenEmpty) {
  const node = element("table");
  fillTable(node, columns, rows, keyOf, whenEmpty);
  return node;
}

export function blocksCard(blocks, now) {
  const columns = [
    { title: "Block", className: "name", cell: (row) => element("span", {}, `${row.chain} #${count(row.height)}`, remark(row.id)) },
    { title: "Found by", className: "wraps", cell: (row) => row.miner },
    { title: "State", cell: (row) => pill(row.state, BLOCK_TONES[row.state]) },
    numberColumn("Reward", (row) => coins(row.reward)),
    numberColumn("Found", (row) => ago(row.time, now)),
  ];
  return card("blocks", "blocks", "Blocks", table(columns, blocks, (row) => row.id, "No block has been found yet."));
}
