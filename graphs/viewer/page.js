const svg = document.querySelector("section svg");
const nodes = [...svg.querySelectorAll(".node")].map((element, id) => ({
  id,
  element,
  width: element.querySelector("text").getComputedTextLength() + 16,
  height: 24,
  // A spiral in text order: the same start, and so the same picture, every time.
  x: 45 * Math.sqrt(id) * Math.cos(2.4 * id),
  y: 45 * Math.sqrt(id) * Math.sin(2.4 * id),
}));
const edges = [...svg.querySelectorAll("line")].map((element) => ({
  element,
  label: element.nextElementSibling?.matches(".relation") ? element.nextElementSibling : null,
  head: nodes[element.dataset.head],
  dependent: nodes[element.dataset.dependent],
}));

const phrases = [...document.querySelectorAll(".phrase")];
const SMALLEST = 0.85; // the scale below which labels are hard to read

function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
}

// Nodes that are far apart cannot be read together, so `gathered` holds temporary positions for some.
let gathered = new Map();
const positionOf = (node) => gathered.get(node) ?? node;

function draw() {
  svg.classList.toggle("focused", gathered.size > 0);
  for (const node of nodes) {
    const { element, width, height } = node, { x, y } = positionOf(node);
    element.classList.toggle("gathered", gathered.has(node));
    set(element, { transform: `translate(${x} ${y})` });
    set(element.querySelector("rect"), { x: -width / 2, y: -height / 2, width, height });
  }
  for (const { element, label, head, dependent } of edges) {
    const start = positionOf(head), end = positionOf(dependent);
    const x = start.x - end.x, y = start.y - end.y;
    const border = Math.min(dependent.width / 2 / Math.abs(x), dependent.height / 2 / Math.abs(y), 1);
    element.classList.toggle("gathered", gathered.has(head) && gathered.has(dependent));
    set(element, { x1: start.x, y1: start.y, x2: end.x + x * border, y2: end.y + y * border });
    // Nearer to the dependent, so that the labels of two opposite arrows do not meet.
    if (label) set(label, { x: end.x + 0.45 * x, y: end.y + 0.45 * y + 5 * Math.sign(x) });
  }
}

// The point in the middle of the pane, and the pixels to a unit.
let view = { x: 0, y: 0, scale: 1 };
function look(change) {
  view = { ...view, ...change };
  const [width, height] = [svg.clientWidth / view.scale, svg.clientHeight / view.scale];
  set(svg, { viewBox: `${view.x - width / 2} ${view.y - height / 2} ${width} ${height}` });
}

// Shows these nodes at no more than their natural size. If that is too small to read, and there
// is a `centre`, shows what lies around that node.
function frame(shown, centre) {
  if (!shown.length) return;
  const xs = shown.flatMap((node) => [-1, 1].map((side) => positionOf(node).x + (side * node.width) / 2));
  const ys = shown.map((node) => positionOf(node).y);
  const [left, right] = [Math.min(...xs), Math.max(...xs)];
  const [top, bottom] = [Math.min(...ys), Math.max(...ys)];
  const scale = Math.min(1, svg.clientWidth / (right - left + 30), svg.clientHeight / (bottom - top + 100));
  if (!centre || scale >= SMALLEST) return look({ x: (left + right) / 2, y: (top + bottom) / 2, scale });
  // As near to the centre as leaves no part of the pane empty.
  const within = (at, low, high, size) =>
    high - low < size ? (low + high) / 2 : Math.max(low + size / 2, Math.min(at, high - size / 2));
  look({
    x: within(positionOf(centre).x, left - 15, right + 15, svg.clientWidth),
    y: within(positionOf(centre).y, top - 30, bottom + 60, svg.clientHeight),
    scale: 1,
  });
}

function gather(groups, centre) {
  gathered = inLines(groups, svg.clientWidth - 30);
  draw();
  frame(gathered.size ? [...gathered.keys()] : nodes, centre);
}

function busiest() {
  const degrees = nodes.map(() => 0);
  for (const { head, dependent } of edges) for (const end of [head, dependent]) degrees[end.id]++;
  return nodes[degrees.indexOf(Math.max(...degrees))];
}

let last; // the node that was chosen last, which the reader comes back to
function show(id, mention) {
  const chosen = nodes[id];
  const heads = new Set(), dependents = new Set();
  for (const { head, dependent } of edges) {
    if (dependent === chosen && head !== chosen) heads.add(head);
    if (head === chosen && dependent !== chosen) dependents.add(dependent);
  }
  for (const { element, head, dependent } of edges) {
    element.classList.toggle("aside", Boolean(chosen) && head !== chosen && dependent !== chosen);
  }
  for (const element of document.querySelectorAll("[data-node]")) {
    const node = nodes[element.dataset.node];
    element.classList.toggle("chosen", node === chosen);
    element.classList.toggle("near", heads.has(node) || dependents.has(node));
    element.classList.toggle("current", element === mention);
  }
  last = chosen ?? last;
  const below = [...dependents].filter((node) => !heads.has(node));
  gather(chosen ? [[...heads], [chosen], below] : [], last ?? busiest());
}

// A phrase may lie under a shorter one, so its mention is the piece of text where it starts.
function mentionsOf(id) {
  return JSON.parse(nodes[id].element.dataset.starts).flatMap(([document, start]) => {
    const element = phrases.find(({ dataset, parentNode }) =>
      start < Number(dataset.end) && document === Number(parentNode.dataset.document));
    return element ? [{ element, node: id }] : [];
  });
}

const choose = installControls({
  wordings: nodes.map(({ element }) => JSON.parse(element.dataset.wordings)),
  nodeAt: (element) => nodes[element.closest("[data-node]")?.dataset.node]?.id,
  mentionsOf,
  show,
});

// Shows the nodes that a word of the summary attended to, the heaviest on top.
function showAttended(ids) {
  choose(null);
  const [first, ...rest] = ids.map((id) => nodes[id]);
  if (!first) return;
  gather([[first], rest.slice(0, 2), rest.slice(2)], first);
  mentionsOf(first.id)[0]?.element.scrollIntoView({ block: "center" });
}

document.querySelector("#whole").addEventListener("click", () => {
  choose(null);
  frame(nodes);
});
let pointer;
svg.addEventListener("pointerdown", (event) => (pointer = event));
document.addEventListener("pointermove", (event) => {
  if (!event.buttons) pointer = null;
  if (pointer?.pointerId !== event.pointerId) return;
  const [x, y] = [event.clientX - pointer.clientX, event.clientY - pointer.clientY];
  look({ x: view.x - x / view.scale, y: view.y - y / view.scale });
  pointer = event;
});
svg.addEventListener("wheel", (event) => {
  event.preventDefault();
  const { x, y } = new DOMPoint(event.clientX, event.clientY)
    .matrixTransform(svg.getScreenCTM().inverse());
  const zoom = Math.exp(event.deltaY / 500);
  look({ x: x + (view.x - x) * zoom, y: y + (view.y - y) * zoom, scale: view.scale / zoom });
});
new ResizeObserver(() => look({})).observe(svg);

// A round visits every pair, so a large graph gets fewer.
layOut(nodes, edges, Math.ceil(Math.min(300, 4e8 / (nodes.length + 1) ** 2)));
if (edges.some(({ label }) => label)) for (const node of nodes) [node.x, node.y] = [2.8 * node.x, 2.2 * node.y];
separateLabels(nodes, 60);
// The summary's bar takes some of the pane, and comes later in the page.
document.addEventListener("DOMContentLoaded", () => choose(null));
