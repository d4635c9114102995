// The tree of what folds. An item is a node, or a group: a scope, a series of like-named
// siblings, or a part of a scope that has too many children to show at once.

const DEEPEST_SCOPE = 64;
const SHORTEST_SERIES = 5;
const MOST_CHILDREN = 48;
const PART_SIZE = 24;
const LONGEST_LOOSE_RUN = 10;

function makeGroup(kind, label, children) {
  return {kind, label, children, isOpen: false};
}

function makeScopes(shown) {
  const makeScope = label => ({...makeGroup("scope", label, []), scopes: new Map()});
  const root = makeScope("");
  const places = shown.map(node => {
    const steps = node.name.split("/");
    const label = steps.splice(Math.min(steps.length - 1, DEEPEST_SCOPE)).join("/");
    let scope = root;
    for (const step of steps) {
      if (!scope.scopes.has(step)) scope.scopes.set(step, makeScope(step));
      scope = scope.scopes.get(step);
      if (step === node.function) scope.kind = "function";
    }
    return {node, label, scope};
  });
  // A node that has the name of a scope, as a variable or a call does, belongs in it.
  places.forEach(({node, label, scope}, position) => {
    node.item = {kind: "node", label, node, position};
    (scope.scopes.get(label) ?? scope).children.push(node.item);
  });
  return root;
}

// A scope with one child would be a click that shows nothing.
function joinScopes(scope, isRoot) {
  for (const inner of scope.scopes.values()) scope.children.push(joinScopes(inner, false));
  scope.position = scope.children.reduce((first, child) => Math.min(first, child.position), Infinity);
  scope.children.sort((a, b) => a.position - b.position);
  if (isRoot || scope.children.length > 1) return scope;
  const only = scope.children[0];
  only.label = `${scope.label}/${only.label}`;
  if (scope.kind === "function" && only.children) only.kind = "function";
  return only;
}

function adopt(item, parent) {
  Object.assign(item, {parent, depth: parent ? parent.depth + 1 : 0, links: new Map()});
  Object.assign(item, {sources: [], targets: []});
  for (const child of item.children ?? []) adopt(child, item);
}

// Each edge becomes a link between the two siblings that hold its ends.
function liftEdges(root, shownEdges) {
  adopt(root, null);
  for (const edge of shownEdges) {
    let from = edge.from.item;
    let to = edge.to.item;
    while (from.parent !== to.parent) {
      if (from.depth > to.depth) from = from.parent;
      else to = to.parent;
    }
    if (from === to) continue;
    if (!from.links.has(to)) {
      const link = {from, to, edges: 0, hasCopy: false, isControl: true, closesLoop: true};
      from.links.set(to, link);
      from.targets.push(link);
      to.sources.push(link);
    }
    const link = from.links.get(to);
    link.edges += 1;
    link.hasCopy ||= edge.copy !== null;
    link.isControl &&= edge.kind === "control";
    link.closesLoop &&= edge.from.op.endsWith("NextIteration");
  }
}

// Sources first. Scopes may form cycles, which are cut where the file starts them.
function rankSiblings(items) {
  const waiting = new Map(items.map(item => [item, item.sources.filter(l => !l.closesLoop).length]));
  const ranks = new Map();
  const drain = start => {
    for (const stack = [start]; stack.length > 0;) {
      const item = stack.pop();
      if (ranks.has(item)) continue;
      ranks.set(item, ranks.size);
      for (const {to, closesLoop} of item.targets) {
        if (!closesLoop && waiting.set(to, waiting.get(to) - 1).get(to) === 0) stack.push(to);
      }
    }
  };
  items.filter(item => waiting.get(item) === 0).forEach(drain);
  items.forEach(drain);
  return ranks;
}

// In the file's order as far as links allow, with each item just after those that it reads.
function sortSiblings(items) {
  const ranks = rankSiblings(items);
  const sourcesOf = item => item.sources.map(link => link.from)
      .filter(source => ranks.get(source) < ranks.get(item)).sort((a, b) => b.position - a.position);
  const isLast = item => item.targets.every(({to}) => ranks.get(to) < ranks.get(item));
  const sorted = [];
  const seen = new Set();
  for (const last of items.filter(isLast)) {
    for (const stack = [[last, sourcesOf(last)]]; stack.length > 0;) {
      const source = stack.at(-1)[1].pop();
      if (!source) sorted.push(stack.pop()[0]);
      else if (!seen.has(source)) stack.push([source, sourcesOf(source)]);
      seen.add(source);
    }
  }
  return sorted;
}

function sizeOf(item) {
  return item.size ??= item.children?.reduce((sum, child) => sum + sizeOf(child), 0) ?? 1;
}

function makeRange(kind, items) {
  const end = (item, index) => item.ends?.at(index) ?? item.label;
  const ends = [end(items[0], 0), end(items.at(-1), -1)];
  return {...makeGroup(kind, ends.join(" … "), items), ends, position: items[0].position};
}

function packParts(items) {
  const size = Math.ceil(items.length / Math.ceil(items.length / PART_SIZE));
  const parts = [];
  for (let i = 0; i < items.length; i += size) parts.push(items.slice(i, i + size));
  return parts.map(part => part.length === 1 ? part[0] : makeRange("part", part));
}

// The few scopes that hold much of the graph stay out of the parts, to find one's way by.
function splitIntoParts(items) {
  if (items.length <= MOST_CHILDREN) return items;
  const total = items.reduce((sum, item) => sum + sizeOf(item), 0);
  const runs = [[]];
  for (const item of items) {
    if (sizeOf(item) > total / 20) runs.push([item], []);
    else runs.at(-1).push(item);
  }
  let parts = runs.flatMap(run => run.length <= LONGEST_LOOSE_RUN ? run : packParts(run));
  while (parts.length > MOST_CHILDREN) parts = packParts(parts);
  return parts;
}

// Only neighbours in the order are joined, so that a series adds no cycle.
function joinSeries(items) {
  const runs = [];
  let previous = null;
  for (const item of items) {
    const stem = item.label.replace(/_?\d+/g, "");
    if (stem !== previous) runs.push([]);
    runs.at(-1).push(item);
    previous = stem;
  }
  if (runs.length === 1) return items;
  return runs.flatMap(run => run.length < SHORTEST_SERIES ? run : makeRange("series", splitIntoParts(run)));
}

function regroup(item) {
  if (!item.children) return;
  item.children.forEach(regroup);
  item.children = splitIntoParts(joinSeries(sortSiblings(item.children)));
}

// What a folded group shows of its contents.
function tally(item) {
  const totals = item.totals = {nodes: 0, errors: 0, notes: 0, copies: 0, devices: new Map()};
  if (item.node) {
    const {findings, incoming, device} = item.node;
    totals.nodes = 1;
    totals.errors = Number(findings.some(finding => finding.severity === "error"));
    totals.notes = Number(findings.some(finding => finding.severity === "note"));
    totals.copies = incoming.filter(edge => edge.copy).length;
    totals.devices.set(device, 1);
  }
  for (const inner of (item.children ?? []).map(tally)) {
    for (const key of ["nodes", "errors", "notes", "copies"]) totals[key] += inner[key];
    for (const [device, n] of inner.devices) totals.devices.set(device, (totals.devices.get(device) ?? 0) + n);
  }
  return totals;
}

function buildTree({constants, controls}) {
  for (const node of nodes) node.item = null;
  const root = joinScopes(makeScopes(nodes.filter(node => constants || !isQuietConstant(node))), true);
  const shownEdges = edges.filter(edge =>
      edge.from.item && edge.to.item && (controls || edge.kind !== "control") && !isRelayed(edge));
  liftEdges(root, shownEdges);
  regroup(root);
  liftEdges(root, shownEdges);
  tally(root);
  root.isOpen = true;
  return root;
}

