// This file reads the units from the document. The scripts are joined in the order of their names and share
// one scope. This one comes first, start.js comes last, and those between only declare things.

/**
 * @typedef {object} Entry A resource, action or output in a unit's list.
 * @property {HTMLDetailsElement} details
 * @property {string} text All that a search looks at.
 * @property {string[]} kinds The words of the action filters that select it.
 * @property {boolean} isResource Whether the plan's totals count it as a resource instance.
 */

/**
 * @typedef {object} Unit
 * @property {HTMLAnchorElement} node Its box in the graph.
 * @property {HTMLDetailsElement} details Its section in the list.
 * @property {string} path
 * @property {string} status
 * @property {string[]} kinds The words of the action filters that select it.
 * @property {string} notes What a search looks at besides the path and the entries.
 * @property {Entry[]} entries
 * @property {boolean} startsOpen
 * @property {Unit[]} needs
 */

/** @type {(parent: ParentNode, selector: string) => HTMLElement} */
const one = (parent, selector) => parent.querySelector(selector);

/** @type {(parent: ParentNode, selector: string) => HTMLElement[]} */
const all = (parent, selector) => Array.from(parent.querySelectorAll(selector));

/** @type {(text: string) => string[]} */
const wordsOf = (text) => text.split(/\s+/).filter(Boolean);

/** @type {(parent: HTMLElement) => string} */
const textOf = (parent) => all(parent, ".text").map((field) => field.textContent).join("\n");

/**
 * @param {HTMLDetailsElement} details
 * @returns {Entry}
 */
function readEntry(details) {
  return { details, text: textOf(details), kinds: wordsOf(details.dataset.kinds), isResource: details.classList.contains("resource") };
}

/**
 * Returns the units by the fragment that links to them, such as "#unit/prod/vpc".
 * @returns {Map<string, Unit>}
 */
function readUnits() {
  /** @type {Map<string, Unit>} */
  const found = new Map();
  for (const node of graph.querySelectorAll("a")) {
    const details = /** @type {HTMLDetailsElement} */ (document.getElementById(node.hash.slice(1)));
    found.set(node.hash, {
      node,
      details,
      path: one(node, ".name").textContent,
      status: details.dataset.status,
      kinds: wordsOf(details.dataset.kinds),
      notes: textOf(one(details, ".notes")),
      entries: all(details, ".entry").map(readEntry),
      startsOpen: details.open,
      needs: [],
    });
  }
  for (const unit of found.values()) unit.needs = wordsOf(unit.node.dataset.needs).map((hash) => found.get(hash));
  return found;
}

const graph = one(document, "#graph");
const list = one(document, "#units");
const search = /** @type {HTMLInputElement} */ (one(document, "#search"));
const unitsByHash = readUnits();
const units = [...unitsByHash.values()];

/** Returns the units that the search and the filters leave. */
const shownUnits = () => units.filter((unit) => !unit.node.hidden);
