"use strict";

const svg = document.querySelector("svg");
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
  head: nodes[element.dataset.head],
  dependent: nodes[element.dataset.dependent],
}));

// Fruchterman and Reingold: nodes repel, edges pull, and the steps shrink.
function layOut(rounds) {
  const ideal = 70;
  const [xs, ys] = ["x", "y"].map((axis) => Float64Array.from(nodes, (node) => node[axis]));
  for (let round = rounds; round > 0; round--) {
    const dx = xs.map((x) => -0.9 * x), dy = ys.map((y) => -1.1 * y);
    for (let i = 0; i < xs.length; i++) {
      for (let j = 0; j < i; j++) {
        const x = xs[i] - xs[j], y = ys[i] - ys[j];
        const push = (ideal * ideal) / (x * x + y * y + 1);
        dx[i] += x * push; dy[i] += y * push; dx[j] -= x * push; dy[j] -= y * push;
      }
    }
    for (const { head: { id: i }, dependent: { id: j } } of edges) {
      const x = xs[i] - xs[j], y = ys[i] - ys[j];
      const pull = Math.hypot(x, y) / ideal;
      dx[i] -= x * pull; dy[i] -= y * pull; dx[j] += x * pull; dy[j] += y * pull;
    }
    const longest = (20 * Math.sqrt(xs.length) * round) / rounds;
    for (let i = 0; i < xs.length; i++) {
      const scale = Math.min(0.2, longest / Math.hypot(dx[i], dy[i]));
      xs[i] += dx[i] * scale;
      ys[i] += dy[i] * scale;
    }
  }
  for (const node of nodes) [node.x, node.y] = [xs[node.id], ys[node.id]];
}

// From top to bottom, so that each label is compared only with those at its own height.
function separateLabels(rounds) {
  const order = [...nodes];
  while (rounds-- > 0) {
    order.sort((a, b) => a.y - b.y);
    order.forEach((a, i) => {
      for (let j = i + 1; j < order.length; j++) {
        const b = order[j];
        const down = a.height + 14 - (b.y - a.y);
        if (down <= 0) break;
        const across = (a.width + b.width) / 2 + 14 - Math.abs(a.x - b.x);
        if (across <= 0) continue;
        const axis = across < down ? "x" : "y";
        const shift = (across < down ? across * (a.x < b.x ? 1 : -1) : down) / 2;
        a[axis] -= shift;
        b[axis] += shift;
      }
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
layOut(Math.ceil(Math.min(300, 4e8 / (nodes.length + 1) ** 2)));
separateLabels(60);
draw();
frame(nodes);
