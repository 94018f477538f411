"use strict";

const svg = document.querySelector("svg");
const nodes = [...svg.querySelectorAll(".node")].map((element, id) => ({
  element,
  width: element.querySelector("text").getComputedTextLength() + 16,
  height: 24,
  // A spiral in text order: the same start, and so the same picture, every time.
  x: 45 * Math.sqrt(id) * Math.cos(2.4 * id),
  y: 45 * Math.sqrt(id) * Math.sin(2.4 * id),
}));
const edges = [...svg.querySelectorAll("line")].map((element) => ({
  element,
  head: nodes[element.dataset.head],
  dependent: nodes[element.dataset.dependent],
}));

function forEachPair(visit) {
  for (let i = 0; i < nodes.length; i++) {
    for (let j = 0; j < i; j++) visit(nodes[i], nodes[j]);
  }
}

// Fruchterman and Reingold: nodes repel, edges pull, and the steps shrink.
function layOut(rounds) {
  const ideal = 60;
  const push = (a, b, strength) => {
    const x = (a.x - b.x) * strength, y = (a.y - b.y) * strength;
    a.dx += x; a.dy += y; b.dx -= x; b.dy -= y;
  };
  const squared = (a, b) => (a.x - b.x) ** 2 + (a.y - b.y) ** 2 + 1;
  for (let round = rounds; round > 0; round--) {
    for (const node of nodes) [node.dx, node.dy] = [-0.5 * node.x, -0.7 * node.y];
    forEachPair((a, b) => push(a, b, ideal ** 2 / squared(a, b)));
    for (const { head, dependent } of edges) {
      push(head, dependent, -Math.sqrt(squared(head, dependent)) / ideal);
    }
    const longest = (20 * Math.sqrt(nodes.length) * round) / rounds;
    for (const node of nodes) {
      const scale = Math.min(0.2, longest / Math.hypot(node.dx, node.dy));
      node.x += node.dx * scale;
      node.y += node.dy * scale;
    }
  }
}

function separateLabels(rounds) {
  while (rounds-- > 0) {
    forEachPair((a, b) => {
      const across = (a.width + b.width) / 2 + 10 - Math.abs(a.x - b.x);
      const down = a.height + 10 - Math.abs(a.y - b.y);
      if (across <= 0 || down <= 0) return;
      const axis = across < down ? "x" : "y";
      const shift = (Math.min(across, down) / 2) * (a[axis] < b[axis] ? -1 : 1);
      a[axis] += shift;
      b[axis] -= shift;
    });
  }
}

function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
}

function draw() {
  for (const { element, x, y, width, height } of nodes) {
    set(element, { transform: `translate(${x} ${y})` });
    set(element.querySelector("rect"), { x: -width / 2, y: -height / 2, width, height });
  }
  for (const { element, head, dependent: end } of edges) {
    const x = head.x - end.x, y = head.y - end.y;
    const border = Math.min(end.width / 2 / Math.abs(x), end.height / 2 / Math.abs(y), 1);
    set(element, { x1: head.x, y1: head.y, x2: end.x + x * border, y2: end.y + y * border });
  }
}

let view;
function look(box) {
  view = box;
  set(svg, { viewBox: `${box.x} ${box.y} ${box.width} ${box.height}` });
}

// Shows these nodes, at no more than their natural size.
function frame(shown) {
  if (!shown.length) return;
  const xs = shown.flatMap((node) => [node.x - node.width / 2, node.x + node.width / 2]);
  const ys = shown.map((node) => node.y);
  const [left, right] = [Math.min(...xs), Math.max(...xs)];
  const [top, bottom] = [Math.min(...ys), Math.max(...ys)];
  const width = Math.max(right - left + 60, svg.clientWidth);
  const height = Math.max(bottom - top + 100, svg.clientHeight);
  look({ x: (left + right - width) / 2, y: (top + bottom - height) / 2, width, height });
}

function choose(element) {
  const chosen = nodes[element?.dataset.node];
  const near = new Set();
  for (const { element, head, dependent } of edges) {
    const touches = element.classList.toggle("near", head === chosen || dependent === chosen);
    if (touches) near.add(head === chosen ? dependent : head);
  }
  for (const element of document.querySelectorAll("[data-node]")) {
    element.classList.toggle("chosen", nodes[element.dataset.node] === chosen);
    element.classList.toggle("near", near.has(nodes[element.dataset.node]));
  }
  svg.classList.toggle("focused", Boolean(chosen));
  frame(chosen ? [chosen, ...near] : nodes);
  if (element?.matches(".node")) {
    document.querySelector(".phrase.chosen").scrollIntoView({ block: "nearest" });
  }
}

document.addEventListener("click", (event) => {
  const element = event.target.closest("[data-node]");
  if (element) choose(element.matches(".chosen") ? null : element);
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") choose(null);
  if (event.key === "Enter" && event.target.matches(".node")) choose(event.target);
});
svg.addEventListener("pointermove", (event) => {
  if (!event.buttons || !view) return;
  const scale = svg.getScreenCTM().a;
  look({ ...view, x: view.x - event.movementX / scale, y: view.y - event.movementY / scale });
});
svg.addEventListener("wheel", (event) => {
  event.preventDefault();
  if (!view) return;
  const { x, y } = new DOMPoint(event.clientX, event.clientY)
    .matrixTransform(svg.getScreenCTM().inverse());
  const zoom = Math.exp(event.deltaY / 500);
  look({
    x: x + (view.x - x) * zoom,
    y: y + (view.y - y) * zoom,
    width: view.width * zoom,
    height: view.height * zoom,
  });
});

// A round visits every pair, so a large graph gets fewer.
const rounds = Math.ceil(Math.min(400, 2e8 / (nodes.length + 1) ** 2));
layOut(rounds);
separateLabels(Math.ceil(rounds / 4));
draw();
frame(nodes);
