// A layered layout of one group's children, whose sizes are known. Data flows downwards.

const COLUMN_GAP = 18;
const ROW_GAP = 34;
const WIDEST_ROW = 1150;
const LANE_WIDTH = 6;
const HUB_LINKS = 9;

// Items fill rows from the top, and one that finds its row full goes further down.
function assignRows(items) {
  const widths = [];
  const put = (item, row) => {
    item.row = row;
    widths[row] = (widths[row] ?? 0) + Math.min(item.width, WIDEST_ROW / 3) + COLUMN_GAP;
  };
  const hasRoom = row => (widths[row] ?? 0) < WIDEST_ROW - 100;
  const putBelow = (item, row) => {
    while (!hasRoom(row)) ++row;
    put(item, row);
  };
  for (const item of items) item.row = -1;
  const isLoose = item => item.sources.length + item.targets.length === 0;
  const isLeaf = item => item.sources.length === 0 && item.targets.length > 0;
  const firstRow = items.length;  // Leaves room above, for the items that read nothing.
  for (const item of items.filter(item => !isLoose(item) && !isLeaf(item))) {
    putBelow(item, item.sources.reduce((row, {from}) => Math.max(row, from.row + 1), firstRow));
  }
  for (const item of items.filter(isLeaf)) {
    let row = Math.min(...item.targets.map(({to}) => to.row)) - 1;
    while (!hasRoom(row)) --row;
    put(item, row);
  }
  const bottom = widths.length;
  for (const item of items.filter(isLoose)) putBelow(item, bottom);
  const used = [...new Set(items.map(item => item.row))].sort((a, b) => a - b);
  for (const item of items) item.row = used.indexOf(item.row);
  return used.map(() => []);
}

// A link gets a lane through each row that it crosses. The long links of a hub, such as a saver or
// an optimiser, would push all else apart, so they get none, and are faint.
function routeLinks(items, rows) {
  const join = (upper, lower) => {
    upper.below.push(lower);
    lower.above.push(upper);
  };
  for (const item of items) Object.assign(item, {above: [], below: []});
  for (const item of items) rows[item.row].push(item);
  const links = items.flatMap(item => item.targets);
  for (const link of links) {
    const [upper, lower] = link.from.row < link.to.row ? [link.from, link.to] : [link.to, link.from];
    const hasHub = link.from.targets.length >= HUB_LINKS || link.to.sources.length >= HUB_LINKS;
    link.isFaint = hasHub && lower.row - upper.row > 1;
    link.stops = [upper];
    for (let row = upper.row + 1; row < lower.row && !link.isFaint; ++row) {
      const lane = {row, width: 0, above: [], below: []};
      rows[row].push(lane);
      link.stops.push(lane);
    }
    link.stops.push(lower);
    if (!link.isFaint) link.stops.slice(1).forEach((stop, i) => join(link.stops[i], stop));
  }
  return links;
}

// The centres nearest to those wished for that keep the order and the gaps: runs that would
// overlap move as one block.
function packRow(row) {
  const blocks = [];
  let offset = 0;
  row.forEach((cell, i) => {
    const left = row[i - 1];
    if (left) offset += (left.width + cell.width) / 2 + (left.width + cell.width ? COLUMN_GAP : LANE_WIDTH);
    cell.offset = offset;
    let block = {sum: cell.wish - offset, cells: [cell]};
    const start = ({sum, cells}) => sum / cells.length;
    while (blocks.length > 0 && start(blocks.at(-1)) > start(block)) {
      const {sum, cells} = blocks.pop();
      block = {sum: sum + block.sum, cells: cells.concat(block.cells)};
    }
    blocks.push(block);
  });
  for (const {sum, cells} of blocks) {
    for (const cell of cells) cell.centre = sum / cells.length + cell.offset;
  }
}

// Sweeps up and down, drawing each cell towards its neighbours. The last sweeps keep the order.
function placeColumns(rows) {
  const ORDERING_SWEEPS = 8;
  const SWEEPS = 14;
  for (const cell of rows.flat()) cell.wish = 0;
  rows.forEach(packRow);
  for (let sweep = 0; sweep < SWEEPS; ++sweep) {
    const isDown = sweep % 2 === 0;
    for (const row of isDown ? rows : [...rows].reverse()) {
      for (const cell of row) {
        const [near, far] = isDown ? [cell.above, cell.below] : [cell.below, cell.above];
        const pulls = sweep < ORDERING_SWEEPS && near.length > 0 ? near : near.concat(far);
        cell.wish = pulls.reduce((sum, other) => sum + other.centre, 0) / (pulls.length || 1);
      }
      if (sweep < ORDERING_SWEEPS) row.sort((a, b) => a.wish - b.wish);
      packRow(row);
    }
  }
}

// Gives each child its x and y. Returns the size of them all, and their links.
function layOut(children) {
  if (children.length === 0) return {width: 0, height: 0, links: []};
  const items = sortSiblings(children);
  const rows = assignRows(items);
  const links = routeLinks(items, rows);
  placeColumns(rows);
  const left = Math.min(...rows.map(([first]) => first.centre - first.width / 2));
  let width = 0;
  let top = 0;
  for (const row of rows) {
    const height = Math.max(...row.map(cell => cell.height ?? 0));
    for (const cell of row) {
      cell.height ??= height;
      cell.x = cell.centre - cell.width / 2 - left;
      cell.y = top + (height - cell.height) / 2;
      cell.band = [top, top + height];
      width = Math.max(width, cell.x + cell.width);
    }
    top += height + ROW_GAP;
  }
  return {width, height: top - ROW_GAP, links};
}

