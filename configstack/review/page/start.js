// This file connects the events, and shows the page as the address asks.

search.addEventListener("input", applyFilters);
for (const button of all(document, "[aria-pressed]")) button.addEventListener("click", () => toggleFilter(button));
one(document, "#clear").addEventListener("click", clearFilters);
one(document, "#open").addEventListener("click", () => setOpen(closedSections(), true));
one(document, "#close").addEventListener("click", () => setOpen(all(list, ".unit"), false));
for (const unit of units) unit.node.addEventListener("focus", () => setCurrent(unit));
graph.addEventListener("keydown", moveInGraph);
document.addEventListener("keydown", followShortcut);
document.addEventListener("click", followLink);
addEventListener("popstate", followAddress);
addEventListener("beforeprint", openForPrinting);
new ResizeObserver(drawEdges).observe(graph);

// The browser would restore a position from before the units were opened or filtered.
history.scrollRestoration = "manual";
history.replaceState(null, "");
one(document, "#tools").hidden = false;
applyFilters();
followAddress();
