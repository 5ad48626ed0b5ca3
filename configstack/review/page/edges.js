// This file draws the edges of the graph, and keeps track of the unit whose edges stand out.

/** @type {Unit | undefined} The unit whose edges stand out. It is also the graph's one stop for Tab. */
let current;

/**
 * Returns an SVG path that crosses no box. It moves sideways only between two rows, and it passes other rows between two columns.
 * @param {DOMRect} upper
 * @param {DOMRect} lower
 * @param {DOMRect[]} rows One box of each row, from the top. All boxes of a row are equally high.
 */
function route(upper, lower, rows) {
  const halfGap = 8;
  const [from, to] = [upper, lower].map((box) => box.left + box.width / 2);
  /** @type {(x1: number, y1: number, x2: number, y2: number) => string} */
  const bend = (x1, y1, x2, y2) => `C${x1} ${(y1 + y2) / 2} ${x2} ${(y1 + y2) / 2} ${x2} ${y2}`;
  const first = rows.find((row) => row.top > upper.bottom);
  const last = rows.findLast((row) => row.bottom < lower.top);
  const start = `M${from} ${upper.bottom}`;
  if (!first || !last || first.top > last.top) return start + bend(from, upper.bottom, to, lower.top);
  const lane = from > to + 1 ? lower.right + halfGap : lower.left - halfGap;
  return `${start}${bend(from, upper.bottom, lane, first.top)}V${last.bottom}${bend(lane, last.bottom, to, lower.top)}`;
}

/** Returns the box of each unit that is shown, measured from the graph's corner. */
function measureBoxes() {
  const origin = graph.getBoundingClientRect();
  return new Map(shownUnits().map((unit) => {
    const box = unit.node.getBoundingClientRect();
    return [unit, new DOMRect(box.x - origin.x, box.y - origin.y, box.width, box.height)];
  }));
}

function drawEdges() {
  const boxes = measureBoxes();
  const rows = [...new Map([...boxes.values()].map((box) => [box.top, box])).values()];
  const paths = { all: "", near: "" };
  /** @type {Set<Unit>} */
  const neighbours = new Set();
  for (const [unit, box] of boxes) {
    for (const need of unit.needs.filter((need) => boxes.has(need))) {
      // In a plan to destroy, a dependency is below its dependent.
      const [upper, lower] = [boxes.get(need), box].sort((a, b) => a.top - b.top);
      const near = unit === current || need === current;
      paths[near ? "near" : "all"] += route(upper, lower, rows);
      if (near) neighbours.add(unit === current ? need : unit);
    }
  }
  for (const unit of units) unit.node.classList.toggle("near", neighbours.has(unit));
  for (const [id, path] of Object.entries(paths)) document.getElementById(id).setAttribute("d", path);
}

/** @param {Unit | undefined} unit */
function setCurrent(unit) {
  current?.node.removeAttribute("aria-current");
  current = unit;
  current?.node.setAttribute("aria-current", "true");
  const stop = current ?? shownUnits()[0];
  for (const other of units) other.node.tabIndex = other === stop ? 0 : -1;
  drawEdges();
}
