// Draws the JSON of `baretrace mem`. Names reach the page only as text nodes.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = id => document.getElementById(id);
const SHORT_LIST = 15;

function add(parent, tag, text = "", attributes = {}) {
  const element = document.createElementNS(parent.namespaceURI, tag);
  element.textContent = text;
  for (const [name, value] of Object.entries(attributes))
    element.setAttribute(name, value);
  return parent.appendChild(element);
}

const count = number => number.toLocaleString("en-US");
const percent = (part, whole) => whole ? `${(100 * part / whole).toFixed(1)}%` : "-";

function scaled(value, step, units) {
  let index = 0;
  for (; value >= step && index + 1 < units.length; index++)
    value /= step;
  return `${Number(value.toPrecision(value < 1000 ? 3 : 4))} ${units[index]}`;
}
const size = bytes => scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
const time = ns => scaled(ns, 1000, ["ns", "us", "ms", "s"]);

// A column has a heading, a class and a cell's text; `share` draws a bar behind a number.
const number = (heading, text, share) => ({ heading, kind: "number", text, share });
const counted = (heading, key) => number(heading, row => count(row[key]));
const shareOf = (heading, key, whole) => ({
  ...number(heading, row => percent(row[key], whole[key]), row => row[key] / whole[key]), key });
const name = (heading, text = row => row.name) => ({ heading, kind: "name", text });
const processOf = object => `${object.program}/${object.pid}`;
const where = { heading: "Where", kind: "file", text: row => row.where };
const briefTally = whole => [shareOf("Share", "samples", whole), shareOf("Latency", "latency", whole)];
const tally = [...briefTally(data.accesses), counted("Loads", "loads"), counted("Stores", "stores"),
               counted("Remote", "remote")];

function fill(id, columns, rows, onRow) {
  const table = byId(id);
  table.replaceChildren();
  if (!rows.length)
    return;
  const headings = add(add(table, "thead"), "tr"), body = add(table, "tbody");
  for (const column of columns)
    add(headings, "th", column.heading, { class: column.kind });
  for (const row of rows) {
    const line = add(body, "tr");
    for (const column of columns) {
      const cell = add(line, "td", column.text(row), { class: column.kind });
      cell.title = cell.textContent;
      cell.style.setProperty("--share", `${100 * (column.share?.(row) || 0)}%`);
    }
    onRow?.(line, row);
  }
}

function linkTo(element, rank) {
  element.classList.add("link");
  element.onclick = () => choose(rank);
}

// Each thread has a line: loads rise above it, and stores hang below.
function drawTimeline(object) {
  const LABELS = 190, HALF = 26, ROW = 2 * HALF + 10, AXIS = 20, TICKS = 4;
  const svg = byId("tracks"), users = [...object.users].sort((one, other) => one.id - other.id);
  const width = svg.getBoundingClientRect().width - LABELS;
  const span = object.last_sample_ns - object.first_sample_ns;
  const highest = Math.max(...users.flatMap(user => [...user.timeline.loads, ...user.timeline.stores]));

  svg.replaceChildren();
  svg.setAttribute("height", users.length * ROW + AXIS);
  for (let tick = 0; tick <= TICKS; tick++) {
    const x = LABELS + width * tick / TICKS;
    add(svg, "line", "", { x1: x, x2: x, y1: 0, y2: users.length * ROW });
    add(svg, "text", time(object.first_sample_ns + span * tick / TICKS), {
      x, y: users.length * ROW + AXIS - 5, class: "faint",
      "text-anchor": tick === 0 ? "start" : tick === TICKS ? "end" : "middle" });
  }
  users.forEach((user, index) => {
    const track = add(svg, "g", "", { "data-thread": user.id }), y = index * ROW + ROW / 2;
    const step = width / user.timeline.loads.length;
    add(track, "text", `${user.id} ${user.name}`, { x: 0, y: y - 2 });
    add(track, "text", `on node ${user.nodes.join(", ")}`, { x: 0, y: y + 13, class: "faint" });
    add(track, "line", "", { x1: LABELS, x2: LABELS + width, y1: y, y2: y });
    for (const [key, kind] of [["loads", "load"], ["remote", "remote"], ["stores", "store"]]) {
      user.timeline[key].forEach((samples, slot) => {
        const height = Math.max(HALF * samples / highest, 2);
        if (samples)
          add(add(track, "rect", "", { x: LABELS + slot * step, width: Math.max(step - 1, 1), height,
                                       y: kind === "store" ? y + 1 : y - height, class: kind }),
              "title", `${samples} ${key}`);
      });
    }
  });
}

let chosen = null, order = null;

function drawObjects() {
  const columns = [{ ...counted("#", "rank"), kind: "number narrow" }, ...tally,
                   counted("Threads", "threads"), number("Size", row => size(row.size)),
                   { heading: "Kind", kind: "narrow", text: row => row.kind }, name("Object"), where];
  if (data.space_count > 1) columns.push({ heading: "Process", kind: "file", text: processOf });
  const rows = order ? [...data.objects].sort((one, other) => other[order] - one[order]) : data.objects;

  fill("objects", columns, rows, (line, row) => {
    line.classList.toggle("chosen", row === chosen);
    linkTo(line, row.rank);
  });
  byId("objects").querySelectorAll("th").forEach((heading, index) => {
    const key = columns[index].key;
    if (!key)
      return;
    heading.classList.add("sortable");
    heading.classList.toggle("sorted", key === order);
    heading.onclick = () => { order = key; drawObjects(); };
  });
}

function choose(rank) {
  const object = data.objects[rank - 1];
  if (!object?.users)
    return;
  const facts = [`${object.kind}, ${size(object.size)} at ${object.address}`];
  if (data.space_count > 1) facts.push(`in ${processOf(object)}`);
  if (object.allocated_ns !== null)
    facts.push(`allocated at ${time(object.allocated_ns)} by thread ${object.allocated_by}`);
  if (object.freed_ns !== null)
    facts.push(`freed at ${time(object.freed_ns)}`);

  chosen = object;
  byId("object").hidden = false;
  byId("object-name").textContent = `#${rank} ${object.name}`;
  byId("object-facts").textContent = facts.join("; ");
  byId("allocation").hidden = !object.stack.length;
  fill("object-code", [counted("Loads", "loads"), counted("Stores", "stores"), name("Function"), where],
       object.code);
  fill("object-fields", [counted("Loads", "loads"), counted("Stores", "stores"), counted("Offset", "offset"), name("Field")],
       object.fields);
  fill("object-stack", [name("Function"), where], object.stack);
  drawObjects();
  drawTimeline(object);
}

function drawHeader() {
  const badge = (text, kind = "") => add(byId("badges"), "span", text, { class: kind });

  byId("command").textContent = data.command;
  badge(`${count(data.accesses.samples)} loads and stores in ${count(data.samples)} samples`);
  badge(`${count(data.object_count)} objects`);
  badge(`${count(data.samples_filtered)} filtered`);
  badge(`${count(data.samples_lost)} lost`, data.samples_lost ? "warning" : "");
  if (!data.complete)
    badge("the trace is incomplete", "warning");
  if (data.modelled)
    badge("data sources and latencies are modelled", "warning");
  data.cautions.forEach(caution => badge(caution, "warning"));
  for (const object of data.objects.filter(object => object.verdict).slice(0, SHORT_LIST)) {
    const line = add(byId("verdicts"), "div", "", { class: "verdict" });
    add(line, "b", `#${object.rank} ${object.name}`);
    line.append(object.advice);
    linkTo(line, object.rank);
  }
}

function drawNodes() {
  const nodes = [...Array(Math.min(data.node_count, 64)).keys()];
  const between = (from, to) => data.nodes.find(pair => pair.from === from && pair.to === to)?.samples ?? 0;
  const most = Math.max(...data.nodes.map(pair => pair.samples));
  const columns = nodes.map(to => number(`to ${to}`, from => count(between(from, to)),
                                         from => between(from, to) / most));

  if (nodes.length > 1 && data.nodes.length)
    fill("nodes", [{ heading: "", kind: "", text: from => `from node ${from}` }, ...columns], nodes);
}

function drawLines() {
  const uses = data.shared_lines.filter(line => line.sharing !== "read-only").slice(0, SHORT_LIST)
    .flatMap(line => line.uses.map((use, index) => ({ ...use, line: index ? null : line })));

  fill("lines", [name("Line", use => use.line?.address ?? ""),
                 number("Sharing", use => use.line?.sharing ?? ""), counted("Offset", "offset"),
                 counted("Loads", "loads"), counted("Stores", "stores"), number("Thread", use => use.thread),
                 name("Object", use => `#${use.rank} ${use.name}+${use.offset_in_object}`),
                 name("Field", use => use.field ?? ""), name("Function", use => use.function), where],
       uses, (line, use) => linkTo(line, use.rank));
}

function drawRankings() {
  const label = { heading: "", kind: "", text: row => row.name };
  const mean = number("Mean", row => row.mean_latency ? row.mean_latency.toFixed(0) : "-");
  const missed = (heading, key) => number(heading, row => row[key] === null ? "-" : percent(row[key], row.samples));
  const objectsOf = thread => thread.objects.slice(0, 3)
    .map(object => `#${object.rank} ${object.name} ${percent(object.samples, thread.samples)}`).join(", ");

  fill("sources", [label, ...briefTally(data.accesses), mean], data.sources);
  fill("tlb", [label, ...briefTally(data.accesses), mean], data.tlb);
  fill("thread-list", [...tally, name("Thread", row => `${row.id} ${row.name}`), name("Objects", objectsOf)],
       data.threads.slice(0, SHORT_LIST));
  fill("sites", [...tally, counted("Calls", "allocations"), number("Bytes", row => size(row.bytes)),
                 name("Site"), where], data.sites.slice(0, SHORT_LIST));
  fill("fields", [...tally, counted("Offset", "offset"), name("Field")], data.fields.slice(0, SHORT_LIST));
  fill("functions", [...tally, name("Function"), where], data.functions.slice(0, SHORT_LIST));
  fill("fetches", [counted("Samples", "samples"), missed("L1 miss", "l1_misses"), missed("L2 miss", "l2_misses"),
                   missed("L1 TLB", "l1_tlb_misses"), missed("L2 TLB", "l2_tlb_misses"), name("Function"), where],
       data.fetches.slice(0, SHORT_LIST));
}

drawHeader();
drawNodes();
drawLines();
drawRankings();
byId("ranking").hidden = !data.objects.length;
choose(data.objects.find(object => object.verdict && object.users)?.rank ?? 1);
addEventListener("resize", () => chosen && drawTimeline(chosen));
