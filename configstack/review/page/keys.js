// This file lets the keyboard do all that the mouse does.

/**
 * Returns the nearest unit in the row above (-1) or below (1).
 * @param {Unit} from
 * @param {number} direction
 */
function inNextRow(from, direction) {
  const boxes = measureBoxes();
  const start = boxes.get(from);
  /** @type {(unit: Unit) => number} */
  const ahead = (unit) => (boxes.get(unit).top - start.top) * direction;
  /** @type {(unit: Unit) => number} */
  const aside = (unit) => Math.abs(boxes.get(unit).left - start.left);
  return shownUnits().filter((unit) => ahead(unit) > 1).sort((a, b) => ahead(a) - ahead(b) || aside(a) - aside(b))[0];
}

/** @param {KeyboardEvent} event */
function moveInGraph(event) {
  if (!current || event.altKey || event.metaKey) return;
  const shown = shownUnits();
  /** @type {Record<string, () => Unit | undefined>} */
  const moves = {
    ArrowLeft: () => shown[shown.indexOf(current) - 1],
    ArrowRight: () => shown[shown.indexOf(current) + 1],
    ArrowUp: () => inNextRow(current, -1),
    ArrowDown: () => inNextRow(current, 1),
    Home: () => shown[0],
    End: () => shown.at(-1),
  };
  if (event.key in moves) {
    event.preventDefault();
    moves[event.key]()?.node.focus();
  }
}

/** Opens the unit whose path was typed, or else the first that the search found. */
function openFound() {
  const shown = shownUnits();
  const unit = shown.find((unit) => unit.path === search.value.trim()) ?? shown[0];
  if (unit) openUnit(unit, null);
}

/** @param {KeyboardEvent} event */
function followShortcut(event) {
  const searching = event.target === search;
  if (event.key === "/" && !searching) search.focus();
  else if (event.key === "Enter" && searching) openFound();
  else if (event.key === "Escape" && searching) clearFilters();
  else if (event.key === "Escape" || (event.key === "ArrowDown" && searching)) showGraph(current);
  else return;
  event.preventDefault();
}
