// One function's source and instructions. Its figures are of the whole run.
//
// A source's `code` has the heaviest functions, each with `name`, `file`, `count`, `weight`, `notes`,
// `isScript` (it has lines and no instructions) and:
//   lines         [caller, inlined function, ...position]
//   instructions  [address, text, what it refers to, jump's target, line, taken share, ...figures]
//   arrows        [from, to, lane], by index of instruction
//   source        [...position, weight with inlined code, ...figures]
// A position is file, number and text. Figures are count and weight, then perhaps loads, misses,
// their cycles and their data sources. A caller, target or line is an index plus 1, or 0 for none.
// An inlined function, and what is referred to, are indexes into `codeNames`: [whole, short].
const CODE_ROW_HEIGHT = 19, BLOCK_ROWS = 150, LANE_WIDTH = 7, HOT_SHARE = 0.05, LAYOUTS = ["both", "source", "asm"];

const figuresOf = ([count, weight, loads, misses, cycles = 0, sources]) => ({ count, weight, loads, misses, cycles, sources });

// A line and those of the inlined calls that lead to it, outermost first.
function chainOf(listing, line) {
  return line ? [...chainOf(listing, listing.lines[line - 1][0]), line] : [];
}

function instructionRows(listing, names, withSource) {
  const rows = [];
  let before = [];
  listing.instructions.forEach(([place, text, reference, target, line, taken, ...figures], index) => {
    const chain = chainOf(listing, line), inlined = chain.map(each => names[listing.lines[each - 1][1]][0]);
    const [refersTo, shortReference] = names[reference];
    const isNew = (each, depth) => each === line ? line !== before.at(-1) : each !== before[depth];
    let aside = refersTo && `<${shortReference}>`;
    chain.forEach((each, depth) => {
      const [, name, file, number, source] = listing.lines[each - 1];
      if (!withSource || !isNew(each, depth)) return;
      if (source === null && chain.length === 1) aside = `${aside} # ${file}:${number}`.trim();
      else rows.push({ isLine: true, inlined, text: " ".repeat(depth) + (source ?? "").trim(),
        aside: `${file}:${number}${depth ? ` (inlined ${names[name][1]})` : ""}` });
    });
    rows.push({ index, place, text: withSource ? `    ${text}` : text, aside, refersTo, target, taken, inlined,
      line: listing.lines[line - 1]?.slice(2, 4).join(":"), ...figuresOf(figures) });
    before = chain;
  });
  return rows;
}

function sourceRows(listing) {
  return listing.source.flatMap(([file, number, text, total, ...figures], i) => {
    const [lastFile, lastNumber] = listing.source[i - 1] ?? [];
    const row = { place: `${number}`, text: text ?? "", line: `${file}:${number}`, total, ...figuresOf(figures) };
    if (file !== lastFile) return [{ isLine: true, text: file }, row];
    return text !== null && number !== lastNumber + 1 ? [{ isLine: true, text: "\u22ee" }, row] : [row];
  });
}

// The weight of what was inlined into a function from one of this name.
function inlinedWeight(listing, names, name) {
  const isWithin = [false];
  for (const [caller, inlined] of listing.lines) isWithin.push(names[inlined][0] === name || isWithin[caller]);
  return listing.instructions.reduce((sum, each) => sum + (isWithin[each[4]] ? each[7] : 0), 0);
}

function figureCell({ width, className = "" }, text, bar) {
  const cell = element("span", text, `figure ${className}`);
  cell.style.cssText = `--width: ${width}ch; --share: ${text && bar || 0}`;
  return cell;
}

class CodeView {
  constructor() {
    this.layout = LAYOUTS[0];
    $("code-view").onkeydown = press => this.takeKey(press);
    $("code-view").onscroll = () => this.paintRows();
    $("code-layouts").onclick = ({ target }) => target.dataset.layout && this.layOut(target.dataset.layout);
    $("code-back").onclick = () => this.goBack();
    $("code-close").onclick = () => this.close();
  }

  // An inlined function is shown within the one in which it is heaviest.
  open(source, label, opener) {
    const fitOf = listing => label.inlined ? inlinedWeight(listing, source.codeNames, label.name) : listing.name === label.name;
    const hosts = (source.code ?? []).filter(({ file }) => file === label.file).map(listing => [fitOf(listing), listing]);
    const [[fit, listing] = []] = hosts.sort((one, other) => other[0] - one[0]);
    Object.assign(this, { source, opener, trail: [] });
    $("code").hidden = false;
    this.show(label, fit ? listing : null);
  }

  close() {
    $("code").hidden = true;
    this.opener?.focus();
  }

  focus() {
    $("code").scrollIntoView({ block: "nearest" });
    $(this.listing ? "code-view" : "code-close").focus({ preventScroll: true });
  }

  show(label, listing) {
    const { unit } = this.source, name = `${label.name}${label.inlined ? `, inlined into ${listing?.name ?? "its caller"}` : ""}`;
    const notes = listing?.notes ?? [`It has no ${unit} of its own, or too few to be in this page. baretrace annotate shows any function.`];
    Object.assign(this, { label, listing, rows: [], at: -1 });
    $("code-title").textContent = $("code-title").title =
      `${name} in ${label.file}${listing ? `: ${grouped(listing.count)} ${unit} over the whole run` : ""}`;
    $("code-notes").replaceChildren(...notes.map(note => element("div", note)));
    $("code-view").hidden = $("code-keys").hidden = !listing;
    $("code-layouts").hidden = !listing || listing.isScript;
    $("code-back").hidden = !this.trail.length;
    if (listing) this.layOut(this.layout);
  }

  // Stays on the same instruction, or on the hottest row of the same line.
  layOut(layout) {
    const { listing } = this, was = this.rows[this.at];
    const isSource = (layout === "source" || listing.isScript) && listing.source.length > 0;
    const rows = this.rows = isSource ? sourceRows(listing) :
      instructionRows(listing, this.source.codeNames, layout === "both" && listing.lines.length > 0);
    this.layout = layout;
    this.byHeat = rows.map((row, at) => at).filter(at => rows[at].weight && !this.isElsewhere(rows[at]))
      .sort((one, other) => rows[other].cycles - rows[one].cycles || rows[other].weight - rows[one].weight);
    this.rowOf = rows.flatMap((row, at) => row.index >= 0 ? [at] : []);
    for (const button of $("code-layouts").children) button.setAttribute("aria-pressed", button.dataset.layout === layout);
    this.paint(isSource);
    this.choose(this.rowOf[was?.index] ?? this.byHeat.find(at => rows[at].line === was?.line) ?? this.byHeat[0] ?? 0, true);
  }

  columns(isSource) {
    const { listing, rows } = this, share = weight => weight ? percent(weight, listing.weight) : "";
    const most = key => rows.reduce((peak, row) => Math.max(peak, row[key] ?? 0), 0), hasLoads = most("loads") > 0;
    const barOf = (key, whole = most(key)) => row => percent(row[key], whole);
    return [
      rows.some(row => row.total > row.weight) && { title: "Total", of: row => share(row.total), bar: barOf("total") },
      { title: "Share", of: row => share(row.weight), bar: barOf("weight") },
      { title: this.source.unit === "samples" ? "Samples" : "Count", of: row => row.count ? grouped(row.count) : "" },
      rows.some(row => row.taken) && { title: "Taken", of: row => row.taken ?? "" },
      hasLoads && { title: "Loads", of: row => row.loads ? grouped(row.loads) : "" },
      hasLoads && { title: "Miss cycles", of: row => row.misses ? (row.cycles / row.misses).toFixed(0) : "", bar: barOf("cycles") },
      { title: isSource ? "Line" : "Address", of: row => row.place ?? "", className: "place" },
    ].filter(Boolean).map(column =>
      ({ ...column, width: 2 + rows.reduce((peak, row) => Math.max(peak, column.of(row).length), column.title.length) }));
  }

  paint(isSource) {
    const columns = this.shownColumns = this.columns(isSource), arrows = isSource ? [] : this.listing.arrows;
    const margin = LANE_WIDTH * (arrows.reduce((most, [, , lane]) => Math.max(most, lane), -1) + 3);
    this.block = null;
    $("code-heading").replaceChildren(...columns.map(column => figureCell(column, column.title)));
    $("code-rows").style.height = `${this.rows.length * CODE_ROW_HEIGHT}px`;
    $("code-rows").style.paddingTop = 0;
    $("code-rows").replaceChildren();
    $("code-view").style.setProperty("--margin", `${margin}px`);
    $("code-arrows").style.cssText = `left: calc(${columns.reduce((sum, { width }) => sum + width, 0)}ch + ${margin - 4}px); width: 1px`;
    $("code-arrows").replaceChildren(...arrows.map(arrow => this.pathOf(arrow)));
  }

  // Only the block of rows in view and its two neighbours are in the page.
  paintRows() {
    const block = Math.floor($("code-view").scrollTop / CODE_ROW_HEIGHT / BLOCK_ROWS);
    const first = Math.max(block - 1, 0) * BLOCK_ROWS;
    if (block === this.block) return;
    this.block = block;
    $("code-rows").style.paddingTop = `${first * CODE_ROW_HEIGHT}px`;
    $("code-rows").replaceChildren(...this.rows.slice(first, (block + 2) * BLOCK_ROWS).map((row, i) => this.lineOf(row, first + i)));
  }

  lineOf(row, at) {
    const line = element("div", "", [row.isLine && "line", row.weight >= HOT_SHARE * this.listing.weight && "hot",
      this.isElsewhere(row) && "elsewhere"].filter(Boolean).join(" "));
    const text = element("span", row.text, row.target || this.calleeOf(row) ? "text leads" : "text");
    text.append(element("i", [row.aside, row.sources && `[${row.sources}]`].filter(Boolean).map(each => `  ${each}`).join("")));
    line.append(...this.shownColumns.map(column => figureCell(column, column.of(row), column.bar?.(row))), text);
    line.id = `code-row-${at}`;
    line.setAttribute("role", "option");
    if (at === this.at) line.setAttribute("aria-selected", true);
    line.onclick = ({ target }) => {
      if (!getSelection().isCollapsed) return;
      this.choose(at);
      if (target.closest(".leads")) this.follow();
    };
    return line;
  }

  // Outside the inlined function that was asked for.
  isElsewhere({ inlined }) {
    return this.label.inlined && inlined && !inlined.includes(this.label.name);
  }

  pathOf([from, to, lane]) {
    const path = document.createElementNS($("code-arrows").namespaceURI, "path");
    const y = index => (this.rowOf[index] + 0.5) * CODE_ROW_HEIGHT;
    path.setAttribute("d", `M0 ${y(from)}H${-(lane + 1) * LANE_WIDTH - 2.5}V${y(to)}H0m-4 -3l4 3l-4 3`);
    return path;
  }

  choose(wanted, centres = false) {
    const view = $("code-view"), at = Math.max(0, Math.min(wanted, this.rows.length - 1));
    const top = at * CODE_ROW_HEIGHT, room = view.clientHeight - 2 * CODE_ROW_HEIGHT, index = this.rows[at]?.index;
    $(`code-row-${this.at}`)?.removeAttribute("aria-selected");
    this.at = at;
    view.scrollTop = centres ? top - room / 2 : Math.max(top - room, Math.min(view.scrollTop, top));
    this.paintRows();
    $(`code-row-${at}`)?.setAttribute("aria-selected", true);
    view.setAttribute("aria-activedescendant", `code-row-${at}`);
    [...$("code-arrows").children].forEach((path, i) =>
      path.classList.toggle("chosen", this.listing.arrows[i].slice(0, 2).includes(index)));
  }

  chooseHottest(step) {
    const count = this.byHeat.length, rank = this.byHeat.indexOf(this.at);
    if (count) this.choose(this.byHeat[rank < 0 ? 0 : (rank + step + count) % count], true);
  }

  // A call through the PLT leads to another file.
  calleeOf({ refersTo }) {
    const name = refersTo?.replace(/@plt$/, "");
    return name && this.source.code.find(each => each.name === name && (each.file === this.listing.file) === (name === refersTo));
  }

  follow() {
    const row = this.rows[this.at] ?? {}, callee = this.calleeOf(row);
    if (!row.target && !callee) return;
    this.trail.push({ label: this.label, listing: this.listing, index: row.index });
    $("code-back").hidden = false;
    if (row.target) this.choose(this.rowOf[row.target - 1]);
    else this.show({ name: callee.name, file: callee.file }, callee);
  }

  goBack() {
    const { label, listing, index } = this.trail.pop() ?? {};
    if (!listing) return;
    if (listing !== this.listing) this.show(label, listing);
    $("code-back").hidden = !this.trail.length;
    this.choose(this.rowOf[index] ?? this.at, true);
    this.focus();
  }

  takeKey(press) {
    const page = Math.floor($("code-view").clientHeight / CODE_ROW_HEIGHT) - 2;
    const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: Infinity, Home: -Infinity };
    const action = press.key in steps ? () => this.choose(this.at + steps[press.key]) : {
      n: () => this.chooseHottest(1),
      p: () => this.chooseHottest(-1),
      s: () => this.layOut(LAYOUTS[(LAYOUTS.indexOf(this.layout) + 1) % LAYOUTS.length]),
      Enter: () => this.follow(),
      Backspace: () => this.goBack(),
    }[press.key];
    if (!action || press.ctrlKey || press.metaKey || press.altKey) return;
    press.preventDefault();
    action();
  }
}
