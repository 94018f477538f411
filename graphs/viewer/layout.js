// Compute the positions of the semantic graph's nodes.

// Fruchterman and Reingold: nodes repel, edges pull, and the steps shrink.
function layOut(nodes, edges, rounds) {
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
function separateLabels(nodes, rounds) {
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

// Sets groups of nodes under one another, each in centred lines of at most this width.
function inLines(groups, width) {
  const positions = new Map();
  let y = 0;
  for (const group of groups.filter((group) => group.length)) {
    const lines = [];
    for (const node of group) {
      const room = node.width + 14;
      if (!lines.length || lines.at(-1).width + room > width) lines.push({ nodes: [], width: 0 });
      lines.at(-1).nodes.push(node);
      lines.at(-1).width += room;
    }
    for (const line of lines) {
      let x = -line.width / 2;
      for (const node of line.nodes) {
        positions.set(node, { x: x + 7 + node.width / 2, y });
        x += node.width + 14;
      }
      y += 38;
    }
    y += 45;
  }
  return positions;
}
