// Each node is drawn twice. Its drawing in the scenario graph has its name and its words.
const nodes = [];
for (const element of document.querySelectorAll("[data-name]")) nodes[element.dataset.nodes] = element;

// Gives a class to a node's two drawings and its words, and to nothing else.
function light(name, id) {
  for (const old of document.querySelectorAll(`.${name}`)) old.classList.remove(name);
  const same = nodes[id]?.closest("section").querySelectorAll(`[data-nodes~="${id}"]`);
  for (const element of same ?? []) element.classList.add(name);
}

function nodeAt(element) {
  const drawn = element.closest(".node");
  return drawn ? Number(drawn.dataset.nodes) : undefined;
}

// A node belongs to one sentence. If a search found it by its words, its mentions are the nodes
// with those words, in whatever role. Otherwise they are the nodes of its kind and name.
function mentionsOf(id, query = "") {
  const kind = ({ classList, dataset }) => `${classList[1]} ${dataset.name}`;
  const hasWords = ({ dataset }) => dataset.words.toLowerCase().includes(query);
  const byWords = query && hasWords(nodes[id]) && nodes[id].dataset.name.toLowerCase() !== query;
  const isMention = byWords ? hasWords : (element) => kind(element) === kind(nodes[id]);
  return nodes.flatMap((element, node) => (isMention(element) ? [{ element, node }] : []));
}

const choose = installControls({
  wordings: nodes.map(({ dataset: { name, words } }) => [`${name}: ${words}`, name, words]),
  nodeAt,
  mentionsOf,
  show: (id) => light("current", id),
});

// Goes to the node that a word of the summary attended to most.
function showAttended([first]) {
  choose(null);
  nodes[first]?.scrollIntoView({ block: "center" });
}

for (const type of ["pointerover", "focusin"]) {
  document.addEventListener(type, ({ target }) => light("chosen", nodeAt(target)));
}
// A sentence stays in view just under the header, whose height depends on the window.
new ResizeObserver(([{ target }]) => {
  document.body.style.setProperty("--header", `${target.offsetHeight}px`);
}).observe(document.querySelector("header"));
