// The flame graph on a canvas. Only frames wide enough to see are laid out, and only the rows in
// view are painted, so the cost follows the screen and not the profile.
const ROW_HEIGHT = 19, LEAST_WIDTH = 0.6, TEXT_INSET = 4, TALLEST_VIEW = 640;
const SHADES = {
  program: [[240, 122, 84], [248, 166, 92]],
  library: [[238, 192, 92], [236, 216, 122]],
  kernel: [[126, 176, 224], [160, 205, 228]],
  group: [[214, 211, 205], [214, 211, 205]],
};

function colourOf({ name, kind, inlined }) {
  let hash = 0;
  for (let i = 0; i < name.length; i++) hash = (hash * 31 + name.charCodeAt(i)) % 251;
  const [from, to] = SHADES[kind], paleness = inlined ? 0.4 : 0;
  const parts = from.map((part, i) => part + (to[i] - part) * hash / 250);
  return `rgb(${parts.map(part => Math.round(part + (255 - part) * paleness))})`;
}

// Sizes a canvas for the screen's pixels, and gives a context that draws in CSS pixels.
function contextOf(canvas, height) {
  const context = canvas.getContext("2d");
  canvas.style.height = `${height}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

class Flame {
  constructor(canvas) {
    this.canvas = canvas;
    this.extent = canvas.parentElement;
    this.view = this.extent.parentElement;
    this.view.onscroll = () => this.paint();
  }

  // The focus fills the width, under the frames that lead to it.
  show(model, focus) {
    const width = this.canvas.clientWidth, scale = width / focus.weight;
    this.model = model;
    this.rows = [];
    for (let frame = focus.parent; frame; frame = frame.parent)
      this.rows.unshift([{ frame, x: 0, width, isAbove: true }]);
    for (let row = [{ frame: focus, x: 0, width }]; row.length;) {
      this.rows.push(row);
      row = [];
      for (let { frame: parent, x } of this.rows.at(-1)) {
        for (const frame of model.childrenOf(parent)) {
          if (frame.weight * scale >= LEAST_WIDTH) row.push({ frame, x, width: frame.weight * scale });
          x += frame.weight * scale;
        }
      }
    }
    this.extent.style.height = `${this.rows.length * ROW_HEIGHT}px`;
    this.paint();
  }

  paint() {
    const height = Math.min(this.rows.length * ROW_HEIGHT, TALLEST_VIEW), top = this.view.scrollTop;
    const context = contextOf(this.canvas, height), first = Math.floor(top / ROW_HEIGHT);
    context.font = `12px ${getComputedStyle(this.canvas).getPropertyValue("--mono")}`;
    this.letterWidth = context.measureText("m").width;
    this.rows.slice(first, first + height / ROW_HEIGHT + 2).forEach((row, i) => {
      for (const box of row) this.paintBox(context, box, (first + i) * ROW_HEIGHT - top);
    });
  }

  paintBox(context, { frame, x, width, isAbove }, y) {
    const label = this.model.labels[frame.label], isMatch = this.isMatch?.[frame.label];
    const room = Math.floor((width - 2 * TEXT_INSET) / this.letterWidth);
    context.globalAlpha = isAbove || (this.isMatch && !isMatch) ? 0.55 : 1;
    context.fillStyle = isMatch ? "#d98cf0" : label.colour ??= colourOf(label);
    context.fillRect(x, y, width > 2 ? width - 1 : width, ROW_HEIGHT - 1);
    if (room < 3) return;
    context.globalAlpha = 1;
    context.fillStyle = "#26211c";
    context.fillText(label.name.length <= room ? label.name : `${label.name.slice(0, room - 1)}\u2026`,
      x + TEXT_INSET, y + ROW_HEIGHT - 6, width - TEXT_INSET);
  }

  frameAt({ offsetX, offsetY }) {
    const row = this.rows[Math.floor((offsetY + this.view.scrollTop) / ROW_HEIGHT)];
    return row?.find(box => offsetX >= box.x && offsetX < box.x + box.width)?.frame;
  }
}
