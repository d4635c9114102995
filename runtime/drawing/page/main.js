// What the user's actions do.

let root = null;
let chosen = null;

function repaint() {
  paintTree(root);
  paintHighlights(chosen);
}

function choose(node) {
  chosen = node;
  showNode(node);
  paintHighlights(node);
}

// A constant that is not drawn is found at its reader.
function jumpTo(node) {
  const item = node.item ?? node.outgoing.find(edge => edge.to.item)?.to.item;
  for (let outer = item?.parent; outer; outer = outer.parent) outer.isOpen = true;
  paintTree(root);
  choose(node);
  if (item) showBounds(item.bounds, Math.max(view.scale, 0.9));
}

// The group's title stays under the pointer, unless the group would then not be in view.
function toggle(group) {
  const before = group.bounds;
  group.isOpen = !group.isOpen;
  repaint();
  const after = group.bounds;
  moveView({
    x: view.x + (before.x + before.width / 2 - after.x - after.width / 2) * view.scale,
    y: view.y + (before.y - after.y) * view.scale,
  });
  if (!isInView(after)) showBounds(after, Math.max(READABLE_SCALE, Math.min(view.scale, scaleToFit(after))));
}

function onCanvasClick(target) {
  const item = itemOfElement.get(target) ?? itemOfElement.get(target.closest(".item"));
  if (item?.children) toggle(item);
  else choose(item?.node ?? null);
}

function setOpen(item, isOpen) {
  if (!item.children) return;
  item.isOpen = isOpen(item);
  for (const child of item.children) setOpen(child, isOpen);
}

// A first view of two boxes says little, so the largest are opened while the picture stays small.
function openFirstView() {
  const MOST_BOXES = 24;
  for (let boxes = root.children;;) {
    const [largest] = boxes.filter(item => item.children).sort((a, b) => b.totals.nodes - a.totals.nodes);
    if (!largest || largest.ends || boxes.length + largest.children.length > MOST_BOXES) return;
    largest.isOpen = true;
    boxes = boxes.filter(item => item !== largest).concat(largest.children);
  }
}

// The groups that were open stay so, as far as the new tree has them.
function rebuild() {
  const pathOf = item => item.parent ? `${pathOf(item.parent)}/${item.label}` : "";
  const open = new Set();
  if (root) setOpen(root, item => item.isOpen && Boolean(open.add(pathOf(item))));
  const isChecked = id => document.getElementById(id).checked;
  root = buildTree({constants: isChecked("show-constants"), controls: isChecked("show-controls")});
  if (open.size > 0) setOpen(root, item => open.has(pathOf(item)));
  else openFirstView();
  repaint();
  if (chosen) jumpTo(chosen);
  else fitBounds(root.bounds, READABLE_SCALE);
}

function listen() {
  const on = (id, event, act) => document.getElementById(id).addEventListener(event, act);
  const search = document.getElementById("search");
  listenToPointer(onCanvasClick);
  on("fit", "click", () => fitBounds(root.bounds));
  on("fold-all", "click", () => {
    setOpen(root, item => item === root);
    repaint();
    fitBounds(root.bounds);
  });
  on("show-constants", "change", rebuild);
  on("show-controls", "change", rebuild);
  on("search", "input", () => showMatches(search.value));
  on("search", "keydown", event => {
    if (event.key === "Enter") document.querySelector("#matches .link")?.click();
  });
  document.addEventListener("keydown", event => {
    if (event.key === "Escape") choose(null);
    if (event.key !== "/" || event.target === search) return;
    event.preventDefault();
    search.focus();
  });
}

linkNodes();
showOverview();
rebuild();
listen();
