// Search, choosing, and stepping through mentions, for a page that supplies:
//   wordings   by node, its label and then its other texts
//   nodeAt     the node that an element stands for, if any
//   mentionsOf a node's mentions in text order, each an element and the node that it shows. It is
//              also given the search that found the node, if one did
//   show       draws a choice: the node or null, and the mention that the reader is at
// Returns the function that chooses a node.
function installControls({ wordings, nodeAt, mentionsOf, show }) {
  const [search, matches, previous, next, status] =
    ["search", "found", "previous", "next", "mention"].map((id) => document.getElementById(id));
  let chosen = null, mentions = [], position = 0, hits = [], match = 0;
  const query = () => search.value.trim().toLowerCase();

  function choose(node, clicked, scroll = true) {
    chosen = node;
    mentions = node === null ? [] : mentionsOf(node, hits.includes(node) ? query() : "");
    position = Math.max(0, mentions.findIndex((mention) =>
      clicked ? mention.element === clicked : mention.node === node));
    visit(scroll);
  }

  function visit(scroll) {
    previous.disabled = next.disabled = !mentions.length;
    const node = mentions[position]?.node ?? chosen;
    const where = mentions.length ? `Mention ${position + 1} of ${mentions.length}` : "Not in the text";
    status.textContent = status.title = chosen === null ? "" : `${where} · ${wordings[node][0]}`;
    show(node, mentions[position]?.element);
    if (scroll) mentions[position]?.element.scrollIntoView({ block: "center" });
  }

  function step(by) {
    if (!mentions.length) return;
    position = (position + by + mentions.length) % mentions.length;
    visit(true);
  }

  function showMatch(by) {
    match = hits.length && (match + by + hits.length) % hits.length;
    const more = hits.length > 1 ? ", Enter for next" : "";
    matches.textContent = hits.length
      ? `${match + 1} of ${hits.length}${more}`
      : search.value.trim() && "No node matches";
    choose(hits[match] ?? null);
  }

  search.addEventListener("input", () => {
    const having = (test) => wordings.flatMap((texts, node) =>
      query() && texts.some((text) => test(text.toLowerCase())) ? [node] : []);
    hits = [...new Set([...having((text) => text === query()), ...having((text) => text.includes(query()))])];
    match = 0;
    showMatch(0);
  });
  search.form.addEventListener("submit", (event) => event.preventDefault());
  previous.addEventListener("click", () => step(-1));
  next.addEventListener("click", () => step(1));

  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const node = nodeAt(event.target);
    if (event.key === "Escape") {
      [search.value, hits] = ["", []];
      showMatch(0);
    } else if (event.target === search) {
      if (event.key === "Enter") showMatch(event.shiftKey ? -1 : 1);
    } else if (event.key === "/") {
      event.preventDefault();
      search.focus();
    } else if (event.key.toLowerCase() === "n") step(event.shiftKey ? -1 : 1);
    else if (event.key === "Enter" && node !== undefined) choose(node);
  });

  // A browser ends a drag with a click, be it a move of the graph or a selection of text.
  let pressed = null, dragged = false;
  document.addEventListener("pointerdown", (event) => ([pressed, dragged] = [event, false]));
  document.addEventListener("pointermove", ({ buttons, clientX, clientY }) => {
    if (buttons && pressed) dragged ||= Math.hypot(clientX - pressed.clientX, clientY - pressed.clientY) > 4;
  });
  document.addEventListener("click", ({ target, detail }) => {
    const node = nodeAt(target);
    if (node === undefined || (dragged && detail)) return;
    const nodeMentions = mentionsOf(node).filter((mention) => mention.node === node);
    const clicked = nodeMentions.find((mention) => mention.element.contains(target))?.element;
    const here = mentions[position] ?? { node: chosen };
    const again = node === here.node && (!clicked || clicked === here.element);
    // What lies under the pointer stays there.
    const elsewhere = target.closest("section") !== nodeMentions[0]?.element.closest("section");
    choose(again ? null : node, clicked, !clicked && elsewhere);
  });
  return choose;
}
