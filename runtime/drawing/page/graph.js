// The data, with what each node needs to know of its neighbours.

const drawing = JSON.parse(document.getElementById("data").textContent);
const nodes = drawing.nodes;
const edges = [];

function addEdge(from, port, to, kind) {
  const edge = {from: nodes[from], port, to, kind, copy: null};
  edges.push(edge);
  edge.from.outgoing.push(edge);
  to.incoming.push(edge);
  return edge;
}

function linkNodes() {
  for (const node of nodes) Object.assign(node, {incoming: [], outgoing: [], findings: []});
  for (const node of nodes) {
    for (const [from, port] of node.inputs) addEdge(from, port, node, "data");
    for (const [from, port] of node.results) addEdge(from, port, node, "result");
    for (const from of node.controls) addEdge(from, 0, node, "control");
  }
  for (const copy of drawing.copies) {
    const reader = nodes[copy.reader];
    const edge =
        copy.input === null ? addEdge(...copy.tensor, reader, "copy") : reader.incoming[copy.input];
    edge.copy = copy;
  }
  for (const finding of drawing.findings) {
    for (const node of finding.nodes) nodes[node].findings.push(finding);
  }
}

// A call stands below its function, for the results. Its inputs are drawn to the arguments.
function isRelayed(edge) {
  if (edge.kind !== "data" || edge.copy || edge.to.results.length === 0) return false;
  const inside = edge.to.name + "/";
  return edge.from.outgoing.some(({to}) => to.op === "_Arg" && to.name.startsWith(inside));
}

function isQuietConstant(node) {
  return node.op === "Const" && node.findings.length === 0 &&
      node.outgoing.some(edge => edge.kind !== "control");
}

function colourOf(device) {
  const gpuColours = ["#a7dfb5", "#d3c1f2", "#9fe0e0", "#e6e39a"];
  if (device === "") return "#f1f2f4";
  if (device.startsWith("CPU")) return "#b9d7f7";
  return gpuColours[drawing.devices.indexOf(device) % gpuColours.length];
}

function count(number, one, many = one + "s") {
  return `${number.toLocaleString("en")} ${number === 1 ? one : many}`;
}

