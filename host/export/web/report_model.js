// The figures of one event, for the selected threads and time. Nothing here touches the page.
//
// A source has `labels` ([name, file, kind, inlined]); `nodes`, the call tree depth first and
// without its root, as pairs of depth and label; and `cells`, in fives: node, thread, slot of time,
// count, weight. Nodes live in typed arrays, and become objects only where they are drawn.
const CELL_SIZE = 5;

class Model {
  constructor(source, slots, chargesInlined) {
    this.source = source;
    this.slots = slots;
    this.isTimeless = Boolean(source.timeless);
    this.labels = source.labels.map(([name, file, kind, inlined]) => ({ name, file, kind, inlined }));
    this.size = source.nodes.length / 2 + 1;
    this.linkNodes(chargesInlined);
    this.threadWeights = new Map();
    this.eachCell((node, thread, slot, count, weight) =>
      this.threadWeights.set(thread, (this.threadWeights.get(thread) ?? 0) + weight));
  }

  linkNodes(chargesInlined) {
    const { size, source } = this, path = [0];
    // `end` is the first node after a subtree; `owner` is the node that pays for a node's samples.
    for (const name of ["label", "parent", "end", "owner"]) this[name] = new Int32Array(size);
    for (let node = 1; node < size; node++) {
      const depth = source.nodes[2 * node - 2], label = source.nodes[2 * node - 1];
      const parent = path[depth - 1];
      path[depth] = node;
      this.label[node] = label;
      this.parent[node] = parent;
      this.owner[node] = this.labels[label].inlined && !chargesInlined ? this.owner[parent] : node;
    }
    for (let node = size - 1; node >= 0; node--) {
      this.end[node] ||= node + 1;
      this.end[this.parent[node]] ||= this.end[node];
    }
  }

  eachCell(visit) {
    const cells = this.source.cells;
    for (let i = 0; i < cells.length; i += CELL_SIZE)
      visit(cells[i], cells[i + 1], cells[i + 2], cells[i + 3], cells[i + 4]);
  }

  // `threads` is a set of ids, or null for all; `first` and `last` are slots.
  select(threads, first, last) {
    const selfCount = this.selfCount = new Float64Array(this.size);
    const selfWeight = this.selfWeight = new Float64Array(this.size);
    this.timeline = new Float64Array(this.slots);
    this.eachCell((node, thread, slot, count, weight) => {
      if (threads && !threads.has(thread)) return;
      this.timeline[slot] += weight;
      if (slot < first || slot > last) return;
      selfCount[node] += count;
      selfWeight[node] += weight;
    });
    const count = this.count = selfCount.slice(), weight = this.weight = selfWeight.slice();
    for (let node = this.size - 1; node > 0; node--) {
      count[this.parent[node]] += count[node];
      weight[this.parent[node]] += weight[node];
    }
  }

  // One row a label. A recursive function's total counts each stack once.
  rows() {
    const rows = this.labels.map(label => ({ ...label, self: 0, count: 0, total: 0, until: 0 }));
    for (let node = 1; node < this.size;) {
      if (!this.weight[node]) {
        node = this.end[node];
        continue;
      }
      const row = rows[this.label[node]], owner = rows[this.label[this.owner[node]]];
      owner.self += this.selfWeight[node];
      owner.count += this.selfCount[node];
      if (node >= row.until) {
        row.total += this.weight[node];
        row.until = this.end[node];
      }
      node++;
    }
    return rows.filter(row => row.total && row.kind !== "group");
  }

  // The weight of the stacks that hold a label for which `isMatch[label]` is set.
  matchedWeight(isMatch) {
    let sum = 0;
    for (let node = 1; node < this.size;) {
      if (isMatch[this.label[node]]) sum += this.weight[node];
      node = isMatch[this.label[node]] ? this.end[node] : node + 1;
    }
    return sum;
  }

  // A frame has `label`, `count`, `weight` and `parent`; childrenOf() makes those below it.
  root(inverted) {
    const frame = { label: 0, count: this.count[0], weight: this.weight[0], node: 0 };
    if (!inverted) return frame;
    frame.stacks = [];
    for (let node = 1; node < this.size; node++)
      if (this.selfWeight[node]) frame.stacks.push(node, this.owner[node]);
    return frame;
  }

  childrenOf(frame) {
    return frame.children ??= frame.stacks ? this.callersOf(frame) : this.calleesOf(frame);
  }

  calleesOf(parent) {
    const frames = [];
    for (let node = parent.node + 1; node < this.end[parent.node]; node = this.end[node]) {
      if (this.weight[node])
        frames.push({ label: this.label[node], count: this.count[node], weight: this.weight[node], node, parent });
    }
    return frames;
  }

  // `stacks` holds pairs: a stack's leaf, and how far towards the root it has been followed.
  callersOf(parent) {
    const frames = new Map();
    for (let i = 0; i < parent.stacks.length; i += 2) {
      const leaf = parent.stacks[i], node = parent.stacks[i + 1], label = this.label[node];
      if (!node) continue;
      let frame = frames.get(label);
      if (!frame) frames.set(label, frame = { label, count: 0, weight: 0, stacks: [], parent });
      frame.count += this.selfCount[leaf];
      frame.weight += this.selfWeight[leaf];
      frame.stacks.push(leaf, this.parent[node]);
    }
    return [...frames.values()].sort((one, other) => other.weight - one.weight);
  }
}
