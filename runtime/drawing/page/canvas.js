// Paints what is open as SVG. Text from the graph only ever goes into textContent.

const PADDING = 16;
const HEADER_HEIGHT = 24;
const LONGEST_LABEL = 34;
const itemOfElement = new WeakMap();
const ruler = document.createElement("canvas").getContext("2d");
ruler.font = "600 12px system-ui, sans-serif";

function addShape(parent, tag, attributes, text) {
  const shape = parent.appendChild(document.createElementNS(parent.namespaceURI, tag));
  for (const name in attributes) shape.setAttribute(name, attributes[name]);
  if (text !== undefined) shape.textContent = text;
  return shape;
}

function shorten(text, most = LONGEST_LABEL) {
  return text.length <= most ? text : `${text.slice(0, most / 2 - 1)}…${text.slice(-most / 2)}`;
}

function captionsOf(item) {
  if (item.node) return [shorten(item.label), shorten(item.node.op)];
  const label = item.ends?.map(end => shorten(end, 20)).join(" … ") ?? shorten(item.label);
  const kind = {series: "series, ", function: "function, "}[item.kind] ?? "";
  return [`${item.isOpen ? "−" : "+"} ${label}`, kind + count(item.totals.nodes, "node")];
}

function measure(item) {
  const [label, detail] = captionsOf(item);
  item.width = Math.max(ruler.measureText(label).width, ruler.measureText(detail).width * 0.8, 40) + 18;
  item.height = item.node ? 34 : 46;
  if (!item.isOpen) return;
  item.children.forEach(measure);
  item.inside = layOut(item.children);
  item.width = Math.max(item.width, item.inside.width + 2 * PADDING);
  item.height = item.inside.height + HEADER_HEIGHT + 2 * PADDING;
}

// Upright at each point.
function curveThrough(points) {
  return points.map(([x, y], i) => {
    if (i === 0) return `M${x} ${y}`;
    const [lastX, lastY] = points[i - 1];
    const middle = (lastY + y) / 2;
    return `C${lastX} ${middle} ${x} ${middle} ${x} ${y}`;
  }).join("");
}

// From side to side, so that it cannot be taken for a link of the column that it passes.
function bowOf({from, to}) {
  const [x0, y0, x1, y1] = [from, to].flatMap(cell => [cell.x + cell.width, cell.y + cell.height / 2]);
  const reach = Math.max(x0, x1) + Math.min(120, 20 + Math.abs(y1 - y0) / 12);
  return `M${x0} ${y0}C${reach} ${y0} ${reach} ${y1} ${x1} ${y1}`;
}

function routeOf(link) {
  const {stops} = link;
  const isBack = stops[0] !== link.from;
  const middleOf = cell => cell.x + cell.width / 2;
  // An end leans towards where the link goes, so that arrows do not pile up.
  const endOf = (cell, next) => {
    const reach = cell.width * 0.3;
    const lean = (middleOf(next) - middleOf(cell)) / 5 + (isBack ? 12 : 0);
    return middleOf(cell) + Math.max(-reach, Math.min(reach, lean));
  };
  const [upper, lower] = [stops[0], stops.at(-1)];
  const [start, end] = [endOf(upper, stops[1]), endOf(lower, stops.at(-2))];
  const points = [
    [start, upper.y + upper.height], [start, upper.band[1] + 3],
    ...stops.slice(1, -1).flatMap(lane => lane.band.map(y => [lane.x, y])),
    [end, lower.band[0] - 5], [end, lower.y],
  ];
  return curveThrough(isBack ? points.reverse() : points);
}

function paintLink(parent, link) {
  const isInColumn = Math.abs(link.from.centre - link.to.centre) < 80;
  const styles = {copy: link.hasCopy, control: link.isControl, faint: link.isFaint, thick: link.edges > 3};
  addShape(parent, "path", {
    class: ["edge", ...Object.keys(styles).filter(style => styles[style])].join(" "),
    d: link.isFaint && isInColumn ? bowOf(link) : routeOf(link),
  });
}

function paintDeviceMix(parent, {totals, width, height}) {
  const devices = drawing.devices.filter(device => totals.devices.has(device));
  const placed = totals.nodes - (totals.devices.get("") ?? 0);
  const LEAST = 5;  // So that one node on another device still shows.
  let x = 5;
  for (const device of devices) {
    const share = LEAST + (width - 10 - LEAST * devices.length) * totals.devices.get(device) / placed;
    addShape(parent, "rect", {class: "mix", x, y: height - 12, width: share, height: 8, fill: colourOf(device)});
    x += share;
  }
}

function paintBadges(parent, {totals, width}) {
  let right = width + 6;
  for (const [kind, sign] of [["errors", "✕"], ["notes", "!"], ["copies", "⇄"]]) {
    if (totals[kind] === 0) continue;
    const text = totals[kind] > 1 ? `${sign} ${totals[kind]}` : sign;
    const size = 10 + 6 * text.length;
    const badge = addShape(parent, "g", {class: `badge ${kind}`});
    addShape(badge, "rect", {x: right - size, y: -10, width: size, height: 15, rx: 7.5});
    addShape(badge, "text", {x: right - size / 2, y: 1}, text);
    right -= size + 2;
  }
}

function paintChildren(parent, group, origin) {
  const x = (group.width - group.inside.width) / 2;
  const y = HEADER_HEIGHT + PADDING;
  const layer = addShape(parent, "g", {transform: `translate(${x} ${y})`});
  for (const link of group.inside.links) paintLink(layer, link);
  for (const child of group.children) paintItem(layer, child, {x: origin.x + x, y: origin.y + y});
}

function paintItem(parent, item, origin) {
  const {width, height, totals, node} = item;
  item.bounds = {x: origin.x + item.x, y: origin.y + item.y, width, height};
  const shape = addShape(parent, "g", {transform: `translate(${item.x} ${item.y})`, class: `item ${item.kind}`});
  const styles = {group: !node, open: item.isOpen, error: totals.errors, note: totals.notes,
                  constant: node?.op === "Const"};
  shape.classList.add(...Object.keys(styles).filter(style => styles[style]));
  if (item.ends && !item.isOpen) addShape(shape, "rect", {class: "shadow", x: 4, y: 4, width, height, rx: 5});
  let handle = addShape(shape, "rect", {class: "box", width, height, rx: node ? 12 : 5});
  const [label, detail] = captionsOf(item);
  if (item.isOpen) {
    handle = addShape(shape, "rect", {class: "header", width, height: HEADER_HEIGHT, rx: 5});
    addShape(shape, "text", {class: "label", x: 9, y: 16}, label);
    paintChildren(shape, item, item.bounds);
  } else {
    addShape(shape, "text", {class: "label", x: width / 2, y: 16}, label);
    addShape(shape, "text", {class: "detail", x: width / 2, y: 28}, detail);
    if (node) handle.setAttribute("fill", colourOf(node.device));
    else paintDeviceMix(shape, item);
    paintBadges(shape, item);
  }
  addShape(handle, "title", {}, node?.name ?? item.label);
  itemOfElement.set(item.isOpen ? handle : shape, item);
}

function paintTree(root) {
  const picture = document.getElementById("picture");
  picture.replaceChildren();
  measure(root);
  root.bounds = {x: 0, y: 0, width: root.width, height: root.height};
  paintChildren(picture, root, root.bounds);
}

// The item itself, or the folded group that hides it.
function visibleItem(item) {
  let visible = item;
  for (let outer = item.parent; outer; outer = outer.parent) {
    if (!outer.isOpen) visible = outer;
  }
  return visible;
}

// Links stop at the border of a scope; those of the chosen node go all the way.
function paintHighlights(node) {
  const layer = document.getElementById("highlights");
  layer.replaceChildren();
  if (!node?.item) return;
  const painted = new Set();
  for (const edge of [...node.incoming, ...node.outgoing]) {
    if (!edge.from.item || !edge.to.item || edge.kind === "control") continue;
    const [from, to] = [edge.from, edge.to].map(end => visibleItem(end.item).bounds);
    const d = curveThrough([[from.x + from.width / 2, from.y + from.height], [to.x + to.width / 2, to.y]]);
    if (from !== to && !painted.has(d)) addShape(layer, "path", {class: edge.copy ? "edge copy" : "edge", d});
    painted.add(d);
  }
  const {x, y, width, height} = visibleItem(node.item).bounds;
  addShape(layer, "rect", {class: "halo", x: x - 4, y: y - 4, width: width + 8, height: height + 8, rx: 15});
}

