// Everything on the page is built here, from text nodes, so nothing a miner wrote is ever markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

export const pill = (text, tone) => element("span", { className: `pill ${tone}` }, text);

// Keeps the nodes that have not changed, so a refresh takes away neither focus nor a selection.
export function fill(parent, children) {
  children.forEach((fresh, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(fresh);
    else if (!old.cloneNode().isEqualNode(fresh.cloneNode())) old.replaceWith(fresh);
    else fill(old, [...fresh.childNodes]);
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

// A column is {title, cell(row)}, and may have a className and a heading of its own.
export function fillTable(table, columns, rows, whenEmpty) {
  const heading = ({ title, className = "", heading, ariaSort = null }) =>
    element("th", { className, scope: "col", ariaSort }, heading ?? title);
  const cell = (row, { title, className = "", cell }) => {
    const node = element("td", { className }, cell(row));
    node.dataset.title = title;
    return node;
  };
  const lines = rows.map((row) => element("tr", {}, ...columns.map((column) => cell(row, column))));
  const nothing = element("td", { className: "empty", colSpan: columns.length }, whenEmpty);
  fill(table, [
    element("thead", { hidden: !rows.length }, element("tr", {}, ...columns.map(heading))),
    element("tbody", {}, ...(rows.length ? lines : [element("tr", {}, nothing)])),
  ]);
}
