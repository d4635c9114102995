// The lists on the left, and the panel of the chosen node.

function add(parent, tag, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), {textContent: text, className}));
}

function emptied(id) {
  const element = document.getElementById(id);
  element.replaceChildren();
  return element;
}

function addLink(parent, node, detail = node.op, name = node.name) {
  const link = add(parent, "button", name.length > 48 ? `…${name.slice(-47)}` : name, "link");
  add(link, "span", ` ${detail}`, "quiet");
  link.title = name;
  link.addEventListener("click", () => jumpTo(node));
}

// Shows the first few, and more on request.
function addList(parent, entries, addEntry, first = 8) {
  const STEP = 100;
  const list = add(parent, "div");
  for (const entry of entries.slice(0, first)) addEntry(list, entry);
  if (entries.length <= first) return;
  const more = add(list, "button", `and ${entries.length - first} more`, "link more");
  more.addEventListener("click", () => {
    more.remove();
    addList(list, entries.slice(first), addEntry, STEP);
  });
}

function addSection(parent, title, entries, addEntry, first) {
  if (entries.length === 0) return;
  add(parent, "h2", title);
  addList(parent, entries, addEntry, first);
}

function addSwatch(parent, colour, text) {
  const row = add(parent, "p");
  add(row, "span", "", "swatch").style.background = colour;
  row.append(text);
}

function addFinding(parent, finding, isOpen) {
  const card = add(parent, "div", "", `finding ${finding.severity}`);
  const details = Object.assign(add(card, "details"), {open: isOpen});
  add(details, "summary", `${finding.severity}: ${finding.summary}`);
  add(details, "p", finding.why, "quiet");
  add(details, "p", finding.advice, "quiet");
  return card;
}

function showOverview() {
  document.title = emptied("title").textContent = drawing.title;
  emptied("summary").textContent = `${count(nodes.length, "node")}, judged for ${drawing.target}`;
  const legend = emptied("legend");
  add(legend, "h2", "Devices");
  for (const device of [...drawing.devices, ""]) {
    const there = nodes.filter(node => node.device === device).length;
    addSwatch(legend, colourOf(device), `${device || "none"}: ${count(there, "node")}`);
  }
  const problems = emptied("problems");
  add(problems, "h2", "Problems (✕ error, ! note)");
  if (drawing.findings.length === 0) add(problems, "p", "Nothing would stop a run.", "quiet");
  addList(problems, drawing.findings, (list, finding) => {
    const card = addFinding(list, finding, finding.nodes.length === 0);
    addList(card, finding.nodes, (places, node) => addLink(places, nodes[node]), 5);
  }, 20);
  addSection(emptied("copies"), `⇄ Reads from another device (${drawing.copies.length})`, drawing.copies,
             (list, copy) => addLink(list, nodes[copy.reader], `${copy.from} → ${copy.to}`), 5);
}

// Every word must be in the name, the op or the device. Exact names come first, then short ones.
function showMatches(query) {
  const box = emptied("matches");
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length === 0) return;
  const matches = nodes.filter(node => {
    node.searchText ??= `${node.name} ${node.op} ${node.device}`.toLowerCase();
    return words.every(word => node.searchText.includes(word));
  });
  const rank = node => node.name === query.trim() ? 0 : node.name.length;
  add(box, "h2", count(matches.length, "match", "matches"));
  addList(box, matches.sort((a, b) => rank(a) - rank(b)), addLink, 12);
}

function addEdgeLink(list, edge, other) {
  const tensor = edge.kind === "control" ? "control edge" : edge.from.outputs[edge.port] ?? other.op;
  const value = other.op === "Const" && edge.kind === "data" ? other.attrs.value : null;
  const copy = edge.copy ? `, copied ${edge.copy.from} → ${edge.copy.to}` : "";
  const port = other === edge.from && edge.port > 0 ? `:${edge.port}` : "";
  addLink(list, other, (value ?? tensor) + copy, other.name + port);
}

function addFact(parent, [name, value]) {
  const row = add(parent, "p");
  add(row, "span", `${name} `, "quiet");
  row.append(value);
}

function showNode(node) {
  const panel = emptied("panel");
  panel.hidden = !node;
  if (!node) return;
  const close = add(panel, "button", "✕", "close");
  close.title = "Close";
  close.addEventListener("click", () => choose(null));
  add(panel, "h1", node.name);
  addFact(panel, ["op", node.op]);
  if (node.function) addFact(panel, ["in function", node.function]);
  for (const finding of node.findings) addFinding(panel, finding, true);
  add(panel, "h2", "Device");
  addSwatch(panel, colourOf(node.device), node.device || "none");
  if (node.reason) addFact(panel, ["because", node.reason]);
  if (node.pin) addFact(panel, ["pin", node.pin]);
  const addSource = (list, edge) => addEdgeLink(list, edge, edge.from);
  const isResult = edge => edge.kind === "result";
  addSection(panel, "Outputs", [...node.outputs.entries()], addFact);
  addSection(panel, "Inputs", node.incoming.filter(edge => !isResult(edge)), addSource);
  addSection(panel, "Its functions return", node.incoming.filter(isResult), addSource);
  addSection(panel, "Readers", node.outgoing, (list, edge) => addEdgeLink(list, edge, edge.to));
  addSection(panel, "Attributes", Object.entries(node.attrs), addFact, 30);
}

