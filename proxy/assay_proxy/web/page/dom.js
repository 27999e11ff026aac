// Everything on the page is built here, from text nodes, so nothing a miner wrote is ever markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

export const pill = (text, tone) => element("span", { className: `pill ${tone}` }, text);

function copyAttributes(fresh, old) {
  // Whether a list is unfolded is the reader's choice.
  for (const { name } of [...old.attributes]) if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
}

// Changes the nodes that are there, so that a refresh takes away neither focus nor a selection.
// One that has a key is changed only into a node with the same key.
export function fill(parent, children) {
  const keys = new Set(children.map((node) => node.dataset?.key));
  for (const node of [...parent.children]) if (node.dataset.key && !keys.has(node.dataset.key)) node.remove();
  const keyed = new Map([...parent.children].map((node) => [node.dataset.key, node]));
  children.forEach((fresh, index) => {
    const [here, key] = [parent.childNodes[index] ?? null, fresh.dataset?.key];
    const old = key ? keyed.get(key) : !here?.dataset?.key && here;
    if (old?.nodeName !== fresh.nodeName) {
      if (old) old.replaceWith(fresh);
      else parent.insertBefore(fresh, here);
      return;
    }
    if (old !== here) parent.insertBefore(old, here);
    if (old.nodeType === Node.ELEMENT_NODE) {
      copyAttributes(fresh, old);
      fill(old, [...fresh.childNodes]);
    } else if (old.data !== fresh.data) old.data = fresh.data;
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

export function withKey(key, node) {
  node.dataset.key = JSON.stringify(key);
  return node;
}

// A column is {title, cell(row)}, and may have a className and a heading of its own.
export function fillTable(table, columns, rows, keyOf, whenEmpty) {
  const heading = ({ title, className = "", heading, ariaSort = null }) =>
    element("th", { className, scope: "col", ariaSort }, heading ?? title);
  const cell = (row, { title, className = "", cell }) => {
    const node = element("td", { className }, cell(row));
    node.dataset.title = title;
    return node;
  };
  const lines = rows.map((row) => withKey(keyOf(row), element("tr", {}, ...columns.map((column) => cell(row, column)))));
  const nothing = element("td", { className: "empty", colSpan: columns.length }, whenEmpty);
  fill(table, [
    element("thead", { hidden: !rows.length }, element("tr", {}, ...columns.map(heading))),
    element("tbody", {}, ...(rows.length ? lines : [element("tr", {}, nothing)])),
  ]);
}

export const remark = (text) => text && element("small", { className: "remark quiet" }, text);
export const numberColumn = (title, cell) => ({ title, className: "number", cell });
