// This file marks the words of a search in the list. It only ever moves text nodes, so no text becomes markup.

/**
 * Returns a pattern that finds any of the words as they are written, in either letter case.
 * @param {string[]} words
 * @param {string} flags
 */
function patternOf(words, flags) {
  const literals = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return new RegExp(literals.sort((a, b) => b.length - a.length).join("|"), "iu" + flags);
}

/** @param {HTMLElement} field */
function textNodesOf(field) {
  /** @type {Text[]} */
  const nodes = [];
  const walker = document.createTreeWalker(field, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) nodes.push(/** @type {Text} */ (walker.currentNode));
  return nodes;
}

/**
 * Marks each match. One that runs into or out of a value's changed part gets a mark in each text node.
 * @param {HTMLElement} field
 * @param {RegExpExecArray[]} matches
 */
function markField(field, matches) {
  let offset = 0;
  for (const node of textNodesOf(field)) {
    const text = node.data;
    const parts = document.createDocumentFragment();
    let done = 0;
    for (const match of matches) {
      const start = Math.max(0, match.index - offset);
      const end = Math.min(text.length, match.index + match[0].length - offset);
      if (start >= end) continue;
      const mark = document.createElement("mark");
      mark.textContent = text.slice(start, end);
      parts.append(text.slice(done, start), mark);
      done = end;
    }
    if (done > 0) node.replaceWith(parts, text.slice(done));
    offset += text.length;
  }
}

/**
 * Marks the words in what is shown, and unfolds the unchanged lines that hold one.
 * @param {string[]} words
 */
function markWords(words) {
  for (const field of new Set(all(list, "mark").map((mark) => mark.parentElement))) {
    for (const mark of all(field, ":scope > mark")) mark.replaceWith(mark.textContent);
    field.normalize();
  }
  if (words.length === 0) return;
  const pattern = patternOf(words, "g");
  for (const field of all(list, ".unit:not([hidden]) > :not([hidden]) .text")) {
    const matches = [...field.textContent.matchAll(pattern)];
    if (matches.length === 0) continue;
    markField(field, matches);
    field.closest(".fold")?.setAttribute("open", "");
  }
}
