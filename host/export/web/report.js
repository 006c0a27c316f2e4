// The page: what is selected, and what follows from each change. Text from the trace only ever
// goes into textContent.
const MOST_ROWS = 300, MOST_INDENTED = 24, TIMELINE_HEIGHT = 84, AXIS_HEIGHT = 18;
const $ = id => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const flame = new Flame($("flame")), code = new CodeView();
const state = { processes: new Set(), threads: new Set(), first: 0, last: data.slots - 1, inverted: false, order: "self" };
let model, focus, rows;

const grouped = number => number.toLocaleString("en-US");
const percent = (part, whole) => `${(whole ? 100 * part / whole : 0).toFixed(2)}%`;
const processOf = thread => data.threads[thread]?.[1];
const timeOfSlot = slot => slot * data.duration / data.slots;

function duration(ns) {
  const [size, unit] = ns >= 1e9 ? [1e9, "s"] : ns >= 1e6 ? [1e6, "ms"] : [1e3, "\u00b5s"];
  return ns ? `${Number((ns / size).toPrecision(3))} ${unit}` : "0";
}

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function describe(frame) {
  return `${grouped(frame.count)} ${model.source.unit}, ${percent(frame.weight, model.weight[0])}`;
}

function showRun() {
  $("title").textContent = $("title").title = document.title;
  for (const [label, text] of data.facts)
    $("facts").append(element("dt", label), element("dd", text, label === "Warning" ? "warning" : ""));
  for (const source of data.sources) $("source").append(element("option", source.title));
  $("source").hidden = data.sources.length < 2;
}

function showBadges() {
  const { title, unit, modelled, gaps, midway } = model.source, threads = model.threadWeights.size;
  let count = 0;
  model.eachCell((node, thread, slot, samples) => count += samples);
  const plain = [`${grouped(count)} ${unit}`, title, duration(data.duration),
    data.processes.length > 1 && `${grouped(data.processes.length)} processes`,
    `${threads} thread${threads === 1 ? "" : "s"}`, !data.lost && !gaps && "none lost"];
  const warnings = [data.lost && `${grouped(data.lost)} lost`, !data.complete && "incomplete trace",
    gaps && `${grouped(gaps)} gap${gaps === 1 ? "" : "s"}`,
    midway && "without callers from before --time",
    modelled && "modelled, not measured", data.filtered && "filtered"];
  $("badges").replaceChildren(...plain.filter(Boolean).map(text => element("span", text)),
    ...warnings.filter(Boolean).map(text => element("span", text, "warning")));
}

// Null stands for all.
function selectedThreads() {
  if (state.threads.size) return state.threads;
  if (!state.processes.size) return null;
  return new Set([...model.threadWeights.keys()].filter(id => state.processes.has(processOf(id))));
}

function shareCell(weight, whole) {
  const cell = element("td", percent(weight, whole), "number");
  cell.style.setProperty("--share", cell.textContent);
  return cell;
}

function processRow({ id, depth, command, end }, weight, whole) {
  const line = document.createElement("tr"), name = element("td", command, "command");
  name.style.textIndent = `${Math.min(depth, MOST_INDENTED)}em`;
  line.append(shareCell(weight, whole), element("td", id, "number"), name, element("td", end, "file"));
  line.title = command;
  line.dataset.id = id;
  line.onclick = () => {
    if (!state.processes.delete(id)) state.processes.add(id);
    selectProcesses();
  };
  return line;
}

// As a tree. Of very many, the heaviest are shown, in their places.
function showProcesses() {
  const weights = new Map();
  let whole = 0;
  for (const [thread, weight] of model.threadWeights) {
    weights.set(processOf(thread), (weights.get(processOf(thread)) ?? 0) + weight);
    whole += weight;
  }
  const weightOf = ({ id }) => weights.get(id) ?? 0;
  const shown = new Set([...data.processes].sort((one, other) => weightOf(other) - weightOf(one)).slice(0, MOST_ROWS));
  $("process-tree").hidden = data.processes.length < 2;
  $("process-count").textContent = (shown.size < data.processes.length ?
    `the heaviest ${shown.size} of ` : "") + `${grouped(data.processes.length)}; click to select`;
  $("processes").replaceChildren(...data.processes.filter(process => shown.has(process))
    .map(process => processRow(process, weightOf(process), whole)));
}

function selectProcesses() {
  for (const line of $("processes").children)
    line.setAttribute("aria-selected", state.processes.has(Number(line.dataset.id)));
  $("all-processes").hidden = !state.processes.size;
  state.threads.clear();
  showThreads();
  select();
}

// Those of the selected processes, or of a lone one.
function showThreads() {
  const whole = [...model.threadWeights.values()].reduce((sum, weight) => sum + weight, 0);
  const threads = [...model.threadWeights].sort((one, other) => other[1] - one[1])
    .filter(([id]) => data.processes.length < 2 || state.processes.has(processOf(id)));
  $("threads").hidden = threads.length <= Math.max(state.processes.size, 1);
  $("threads").replaceChildren(...threads.map(([id, weight]) => {
    const name = data.threads[id]?.[0] ?? (id ? "[unnamed]" : "[idle]");
    const button = element("button", `${name}/${id} \u00b7 ${percent(weight, whole)}`);
    button.onclick = () => {
      if (!state.threads.delete(id)) state.threads.add(id);
      button.setAttribute("aria-pressed", state.threads.has(id));
      select();
    };
    return button;
  }));
}

function paintAxis(context, width, style) {
  const rough = data.duration / Math.max(width / 110, 1), power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find(factor => factor * power >= rough);
  context.fillStyle = style.getPropertyValue("--faint");
  context.font = "11px system-ui, sans-serif";
  for (let ns = 0; ns < data.duration; ns += step) {
    const x = Math.round(ns / data.duration * width);
    context.fillRect(x, TIMELINE_HEIGHT - AXIS_HEIGHT, 1, 5);
    if (x < width - 50) context.fillText(duration(ns), x + 4, TIMELINE_HEIGHT - 4);
  }
}

function showTimeline() {
  $("timeline").hidden = model.isTimeless;
  if (model.isTimeless) {
    $("range").textContent = "--exact keeps no times";
    $("whole-run").hidden = true;
    return;
  }
  const canvas = $("timeline"), context = contextOf(canvas, TIMELINE_HEIGHT);
  const style = getComputedStyle(canvas), height = TIMELINE_HEIGHT - AXIS_HEIGHT;
  const step = canvas.clientWidth / data.slots, peak = Math.max(...model.timeline, 1);
  const isWhole = state.first === 0 && state.last === data.slots - 1;
  context.fillStyle = style.getPropertyValue("--wash");
  if (!isWhole) context.fillRect(state.first * step, 0, (state.last + 1 - state.first) * step, height);
  model.timeline.forEach((weight, slot) => {
    const left = Math.round(slot * step), bar = (height - 4) * weight / peak;
    context.fillStyle = slot >= state.first && slot <= state.last ? "#f4a274" : style.getPropertyValue("--line");
    context.fillRect(left, height - bar, Math.round((slot + 1) * step) - left, bar);
  });
  paintAxis(context, canvas.clientWidth, style);
  $("whole-run").hidden = isWhole;
  $("range").textContent = isWhole ? "Drag to select a part of the run" :
    `${duration(timeOfSlot(state.first))} to ${duration(timeOfSlot(state.last + 1))}`;
}

// Tab reaches the first row, and the arrow keys the rest.
function tableRow(row, index) {
  const line = document.createElement("tr");
  line.append(shareCell(row.self, model.weight[0]), shareCell(row.total, model.weight[0]),
    element("td", grouped(row.count), "number"),
    element("td", row.inlined ? `${row.name} (inlined)` : row.name, `name ${row.kind}`),
    element("td", row.file, "file"));
  line.title = row.name;
  line.tabIndex = index ? -1 : 0;
  line.onclick = () => {
    code.open(model.source, row, line);
    code.focus();
  };
  return line;
}

function showTable() {
  const { order } = state, isText = order === "name" || order === "file";
  const shown = rows.filter(row => state.matches(row.name)).sort((one, other) =>
    (isText ? one[order].localeCompare(other[order]) : other[order] - one[order]) || other.total - one.total);
  $("rows").replaceChildren(...shown.slice(0, MOST_ROWS).map(tableRow));
  $("row-count").textContent = shown.length > MOST_ROWS ?
    `the first ${MOST_ROWS} of ${grouped(shown.length)}; search for others` : `${grouped(shown.length)}; click one for its code`;
  for (const heading of $("orders").querySelectorAll("th"))
    heading.classList.toggle("sorted", heading.dataset.order === order);
}

// A function's whole name finds just that. Other text finds names that hold it or match it.
function matcherOf(text) {
  if (model.labels.some(label => label.name === text)) return name => name === text;
  const holds = name => name.toLowerCase().includes(text.toLowerCase());
  if (model.labels.some(label => holds(label.name))) return holds;
  try {
    const pattern = new RegExp(text, "i");
    return name => pattern.test(name);
  } catch {
    return holds;
  }
}

function search() {
  const text = $("search").value;
  state.matches = matcherOf(text);
  flame.isMatch = text ? model.labels.map((label, i) => i > 0 && state.matches(label.name)) : null;
  $("matches").textContent = text && `${percent(model.matchedWeight(flame.isMatch), model.weight[0])} match`;
  flame.paint();
  showTable();
}

function zoom(frame) {
  focus = frame;
  $("focus").textContent = frame.parent ? `${model.labels[frame.label].name}: ${describe(frame)}` :
    `${describe(frame)}; click a frame to zoom and see its code`;
  $("unzoom").hidden = !frame.parent;
  flame.show(model, frame);
}

// Keeps the zoom as far as the new selection still has those frames.
function select() {
  const path = [];
  for (let frame = focus; frame?.parent; frame = frame.parent) path.unshift(frame.label);
  model.select(selectedThreads(), state.first, state.last);
  rows = model.rows();
  let frame = model.root(state.inverted);
  for (const label of path) {
    const child = model.childrenOf(frame).find(candidate => candidate.label === label);
    if (!child) break;
    frame = child;
  }
  zoom(frame);
  showTimeline();
  search();
}

function chooseSource(index) {
  const none = { title: "no event", unit: "samples", labels: [["all", "", "group", 0]], nodes: [], cells: [] };
  model = new Model(data.sources[index] ?? none, data.slots, data.chargesInlined);
  focus = flame.isMatch = null;
  $("code").hidden = true;
  state.processes.clear();
  showBadges();
  showProcesses();
  selectProcesses();
}

function selectSlots(one, other) {
  Object.assign(state, { first: Math.min(one, other), last: Math.max(one, other) });
}

function slotAt({ offsetX }) {
  return Math.max(0, Math.min(data.slots - 1, Math.floor(offsetX / $("timeline").clientWidth * data.slots)));
}

$("timeline").onpointerdown = down => {
  const canvas = $("timeline"), start = slotAt(down);
  canvas.setPointerCapture(down.pointerId);
  canvas.onpointermove = move => {
    selectSlots(start, slotAt(move));
    showTimeline();
  };
  canvas.onpointerup = up => {
    canvas.onpointermove = canvas.onpointerup = null;
    if (slotAt(up) === start) selectSlots(0, data.slots - 1);
    else selectSlots(start, slotAt(up));
    select();
  };
};

$("flame").onmousemove = move => {
  const frame = flame.frameAt(move), tip = $("tip");
  tip.hidden = !frame;
  $("flame").style.cursor = frame ? "pointer" : "";
  if (!frame) return;
  const { name, file, inlined } = model.labels[frame.label];
  tip.replaceChildren(element("b", name),
    [describe(frame), file, inlined && "inlined"].filter(Boolean).join(" \u00b7 "));
  tip.style.left = `${Math.max(0, Math.min(move.clientX + 14, innerWidth - tip.offsetWidth - 24))}px`;
  tip.style.top = `${Math.min(move.clientY + 18, innerHeight - tip.offsetHeight - 8)}px`;
};
$("flame").onmouseleave = () => $("tip").hidden = true;
$("flame").onclick = click => {
  const frame = flame.frameAt(click);
  if (!frame) return;
  zoom(frame);
  if (model.labels[frame.label].kind !== "group") code.open(model.source, model.labels[frame.label]);
};
$("code-find").onclick = () => {
  $("search").value = code.label.name;
  search();
  $("flame-view").scrollIntoView({ block: "nearest" });
};
$("rows").onkeydown = press => {
  const { key, target } = press;
  if (key === "Enter") target.click();
  else if (key === "ArrowDown") target.nextElementSibling?.focus();
  else if (key === "ArrowUp") target.previousElementSibling?.focus();
  else return;
  press.preventDefault();
};
$("unzoom").onclick = () => zoom(model.root(state.inverted));
$("search").oninput = search;
$("source").onchange = () => chooseSource($("source").selectedIndex);
$("all-processes").onclick = () => {
  state.processes.clear();
  selectProcesses();
};
$("whole-run").onclick = () => {
  selectSlots(0, data.slots - 1);
  select();
};
$("invert").onclick = () => {
  state.inverted = !state.inverted;
  $("invert").setAttribute("aria-pressed", state.inverted);
  zoom(model.root(state.inverted));
};
$("orders").onclick = ({ target }) => {
  state.order = target.dataset.order ?? state.order;
  showTable();
};
addEventListener("keydown", press => {
  if (press.key === "/" && press.target !== $("search")) {
    press.preventDefault();
    $("search").focus();
  } else if (press.key === "Escape" && $("code").contains(press.target)) {
    code.close();
  } else if (press.key === "Escape") {
    $("code").hidden = true;
    $("search").value = "";
    focus = null;
    select();
  }
});
addEventListener("resize", () => {
  zoom(focus);
  showTimeline();
});

showRun();
$("source").selectedIndex = Math.max(0, data.sources.findIndex(source => source.cells.length));
chooseSource($("source").selectedIndex);
