// This file moves between the graph and the units, and keeps the address and the Back button in step.

/** @typedef {{box: string} | null} Departure An entry of the history notes the box, if any, by which the reader left it. */

/** @param {Unit} unit */
function showUnit(unit) {
  if (unit.node.hidden) clearFilters();
  setCurrent(unit);
  unit.node.scrollIntoView({ block: "nearest" });
  unit.details.open = true;
  unit.details.scrollIntoView({ block: "start" });
  one(unit.details, "summary").focus({ preventScroll: true });
}

/** @param {Unit | undefined} unit The unit whose box gets the focus. It is the first one if this is undefined or hidden. */
function showGraph(unit) {
  const node = (unit && !unit.node.hidden ? unit : shownUnits()[0])?.node;
  node?.scrollIntoView({ block: "center" });
  node?.focus({ preventScroll: true });
}

/**
 * Shows a unit, and puts it into the address.
 * @param {Unit} unit
 * @param {Departure} departure
 */
function openUnit(unit, departure) {
  history.replaceState(departure, "");
  if (departure || location.hash !== unit.node.hash) history.pushState(null, "", unit.node.hash);
  showUnit(unit);
}

/** Shows what the address names, or the box from which the reader went on. */
function followAddress() {
  /** @type {Departure} */
  const departure = history.state;
  const unit = unitsByHash.get(location.hash);
  // Going back to the graph keeps the filters, even if they hide the unit that was open then.
  if (unit && !(departure && unit.node.hidden)) showUnit(unit);
  if (departure || (!unit && current)) showGraph(unitsByHash.get(departure?.box) ?? current);
  if (!unit && location.hash.startsWith("#unit/")) one(document, "#found").textContent = "The unit that the link names is not in this plan.";
}

/** @param {MouseEvent} event */
function followLink(event) {
  const link = /** @type {Element} */ (event.target).closest("a");
  // With a modifier, the browser opens the link in another tab or window.
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const unit = unitsByHash.get(link.hash);
  if (unit) openUnit(unit, link === unit.node ? { box: link.hash } : null);
  else showGraph(unitsByHash.get("#" + link.closest(".unit").id));
}
