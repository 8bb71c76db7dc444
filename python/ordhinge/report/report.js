// Users' text is only ever set as text: nothing here writes markup.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const $ = (selector) => document.querySelector(selector);
const UNIT = 40; // of the layout, on the canvas
const PAGE = 15; // rows of a table
const state = { view: data.views[0], step: data.step, chosen: null, matches: null };
const isComparison = data.views.length > 1;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

// ---- Tables. A cell is a number, a text, null or {node}.

const textOf = (cell) => (cell?.node === undefined ? cell : data.nodes.label[cell.node]);

function formatted(value) {
  if (typeof value !== "number") return value ?? "";
  if (Number.isInteger(value)) return value.toLocaleString("en");
  return Math.abs(value) < 0.001 ? value.toExponential(1) : String(Number(value.toPrecision(3)));
}

function nodeLink(node) {
  const onclick = () => {
    choose(node);
    graph.focus(node, { scale: Math.max(graph.getScale(), 1) });
    $("#explore").scrollIntoView({ block: "nearest" });
  };
  const title = data.nodes.name[node];
  return element("button", { className: "link", type: "button", title, onclick }, textOf({ node }));
}

function tableRow(cells) {
  const made = cells.map((cell) =>
    cell?.node === undefined
      ? element("td", { className: typeof cell === "number" ? "number" : "" }, formatted(cell))
      : element("td", {}, nodeLink(cell.node)),
  );
  return element("tr", {}, ...made);
}

const collator = new Intl.Collator(undefined, { numeric: true });

// Blanks go last in either direction.
function compare(a, b, direction) {
  if (a === null || b === null) return (a === null) - (b === null);
  return direction * (typeof a === "number" ? a - b : collator.compare(a, b));
}

// A table in pages, which a click on a heading sorts. The order outlasts a change of its rows.
const orders = {};
function showTable(section, { columns, rows }, page = 0) {
  const holder = $(`${section} > div`);
  if (!rows.length) return holder.replaceChildren(element("p", {}, "None."));
  const again = (to) => showTable(section, { columns, rows }, to);
  const { name, direction } = orders[section] ?? {};
  const by = columns.indexOf(name);
  const sorted = by < 0 ? rows : [...rows].sort((a, b) => compare(textOf(a[by]), textOf(b[by]), direction));
  const headings = columns.map((column, k) => {
    const onclick = () => {
      orders[section] = { name: column, direction: k === by ? -direction : 1 };
      again(0);
      holder.querySelectorAll("th button")[k].focus();
    };
    const className = rows.some((row) => typeof row[k] === "number") ? "number" : "";
    const ariaSort = k !== by ? "none" : direction > 0 ? "ascending" : "descending";
    return element("th", { className, ariaSort }, element("button", { type: "button", onclick }, column));
  });
  const [from, to] = [page * PAGE, Math.min((page + 1) * PAGE, rows.length)];
  const head = element("thead", {}, element("tr", {}, ...headings));
  const body = element("tbody", {}, ...sorted.slice(from, to).map(tableRow));
  const pager = element(
    "div",
    { className: "pager", hidden: rows.length <= PAGE },
    element("button", { type: "button", disabled: !page, onclick: () => again(page - 1) }, "Previous"),
    element("button", { type: "button", disabled: to === rows.length, onclick: () => again(page + 1) }, "Next"),
    `${formatted(from + 1)} to ${formatted(to)} of ${formatted(rows.length)}`,
  );
  holder.replaceChildren(element("div", { className: "scroll" }, element("table", {}, head, body)), pager);
}

// ---- The picture.

const nodes = new vis.DataSet();
const edges = new vis.DataSet();
const graph = new vis.Network($("#graph"), { nodes, edges }, {
  physics: false,
  layout: { improvedLayout: false },
  interaction: { hideEdgesOnDrag: data.views[0].ends.length > 3000 },
  nodes: { shape: "dot", borderWidthSelected: 4 },
  edges: { smooth: false, chosen: false },
});

const radius = (node) => 0.5 * UNIT * Math.sqrt(0.2 + 0.7 * data.nodes.size[node]);

// The library's own labels overlap at any zoom. These keep their size on the screen, so that more
// of them find room as the picture grows.
let labelled = [];
graph.on("afterDrawing", (pen) => {
  const pixel = 1 / graph.getScale();
  const corner = graph.DOMtoCanvas({ x: $("#graph").clientWidth, y: $("#graph").clientHeight });
  const [origin, places, boxes] = [graph.DOMtoCanvas({ x: 0, y: 0 }), graph.getPositions(), []];
  const inSight = ({ x, y }) => x > origin.x && x < corner.x && y > origin.y && y < corner.y;
  const most = UNIT > 35 * pixel || labelled.length <= 60 ? 200 : 15;
  pen.save();
  Object.assign(pen, { font: `${12 * pixel}px sans-serif`, textAlign: "center", textBaseline: "middle" });
  Object.assign(pen, { fillStyle: "#111", strokeStyle: "#fff", lineWidth: 3 * pixel, lineJoin: "round" });
  for (const node of labelled.filter((id) => places[id] && inSight(places[id])).slice(0, most)) {
    const [text, { x, y: middle }] = [data.nodes.label[node], places[node]];
    const half = pen.measureText(text).width / 2 + 2 * pixel;
    const isFree = (y) => boxes.every((box) => Math.abs(box.x - x) > box.half + half || Math.abs(box.y - y) > 14 * pixel);
    const y = [1, -1].map((side) => middle + side * (radius(node) + 9 * pixel)).find(isFree);
    if (y === undefined) continue;
    boxes.push({ x, y, half });
    pen.strokeText(text, x, y);
    pen.fillText(text, x, y);
  }
  pen.restore();
});

// The positions in a view's table of the edges that the slider takes.
const taken = (view) => view.steps.flatMap((step, k) => (step <= state.step ? [k] : []));
const valueOf = (view, k) => view.edges.rows[k][view.edges.columns.indexOf(view.value)];

function draw() {
  const { view, chosen, matches } = state;
  const rows = taken(view);
  const linked = new Set(rows.flatMap((k) => view.ends[k]));
  const touches = (ends) => (chosen === null ? ends.some((node) => matches?.has(node) ?? true) : ends.includes(chosen));
  const lit = chosen === null ? matches : new Set([chosen, ...rows.map((k) => view.ends[k]).filter(touches).flat()]);
  const shown = new Set([...data.views.flatMap((each) => taken(each).flatMap((k) => each.ends[k]))]);
  if (chosen !== null) shown.add(chosen);

  const strongest = rows.reduce((most, k) => Math.max(most, Math.abs(valueOf(view, k))), 1e-9);
  const isDifferences = view.value === "difference";
  const bands = (isComparison ? taken(data.views[0]) : []).map((k) => {
    const [from, to] = data.views[0].ends[k];
    return { from, to, width: 18, color: { color: data.colours.differs, opacity: touches([from, to]) ? 0.9 : 0.2 } };
  });
  const lines = rows.map((k) => {
    const [[from, to], value] = [view.ends[k], valueOf(view, k)];
    const color = data.colours[value < 0 ? "negative" : "positive"];
    const isPale = !lit && rows.length > 300 && data.nodes.module[from] !== data.nodes.module[to];
    const opacity = !touches([from, to]) ? 0.06 : isPale ? 0.2 : 0.75;
    return { from, to, width: 1 + (5 * Math.abs(value)) / strongest, dashes: value < 0 && [10, 8], color: { color, opacity } };
  });

  edges.clear();
  nodes.remove(nodes.getIds().filter((id) => !shown.has(id)));
  const moved = graph.getPositions();
  const isFaded = (id) => (lit ? !lit.has(id) : isDifferences && rows.length > 0 && !linked.has(id));
  const priority = (id) => (id === chosen ? 2 : data.nodes.size[id]);
  labelled = [...shown].filter((id) => !isFaded(id)).sort((a, b) => priority(b) - priority(a));
  nodes.update(
    [...shown].map((id) => {
      const colour = { background: data.nodes.colour[id], border: "#333" };
      return {
        id,
        ...(moved[id] ?? { x: UNIT * data.nodes.x[id], y: UNIT * data.nodes.y[id] }),
        size: radius(id),
        color: { ...colour, highlight: colour },
        opacity: isFaded(id) ? 0.2 : 1,
      };
    }),
  );
  edges.add([...bands, ...lines]);
  graph.selectNodes(chosen === null ? [] : [chosen], false);
  $("#count").value = `${counted(rows.length, isDifferences ? "difference" : "edge")}, ${counted(linked.size, "node")}`;
  $("#details").replaceChildren(...(chosen !== null ? details(chosen) : matches ? found(matches) : legend()));
}

// ---- The panel beside it.

function legend() {
  const entry = (className, style, text) => {
    const mark = element("span", { className });
    Object.assign(mark.style, style);
    return element("p", {}, mark, text);
  };
  const line = (borderTop, text) => entry("line", { borderTop }, text);
  const { colour, size, entries } = data.legend;
  return [
    element("h3", {}, "Edges"),
    line(`3px solid ${data.colours.positive}`, state.view.signs[0]),
    line(`3px dashed ${data.colours.negative}`, state.view.signs[1]),
    isComparison ? line(`9px solid ${data.colours.differs}`, "differs between the groups") : "",
    element("h3", {}, entries.length ? `Colour: ${colour}` : ""),
    ...entries.map(([text, background]) => entry("dot", { background }, text)),
    element("h3", {}, size && `Size: ${size}`),
  ];
}

function found(matches) {
  const links = [...matches].slice(0, 200).map((node) => element("p", {}, nodeLink(node)));
  return [element("h3", {}, `${counted(matches.size, "node")} found`), ...links];
}

function details(node) {
  const { view } = state;
  const table = (rows) => element("table", {}, ...rows.map(tableRow));
  const partners = taken(view)
    .filter((k) => view.ends[k].includes(node))
    .map((k) => [{ node: view.ends[k].find((end) => end !== node) }, valueOf(view, k)]);
  const groups = data.views.filter((each) => each.nodes);
  const figures = [...new Set(groups.flatMap((each) => each.nodes.columns))].map((column) => [
    column,
    ...groups.map(({ nodes: { columns, rows } }) => rows[node][columns.indexOf(column)]),
  ]);
  return [
    element("h3", {}, data.nodes.label[node]),
    ...[...new Set([data.nodes.name[node], data.nodes.taxonomy[node]])]
      .filter((text) => text && text !== data.nodes.label[node])
      .map((text) => element("p", { className: "note" }, text)),
    element("h3", {}, counted(partners.length, view.value === "difference" ? "difference" : "edge")),
    table(partners),
    element("h3", {}, "At the saved cut"),
    table([...(isComparison ? [["", ...groups.map((each) => each.name)]] : []), ...figures]),
  ];
}

// ---- The controls.

function choose(node) {
  state.chosen = node;
  draw();
}

function refresh() {
  const { view, matches } = state;
  const wanted = (node) => matches?.has(node) ?? true;
  $("#rate-value").value = data.rates[state.step] ?? "";
  $("#rate").ariaValueText = $("#rate-value").value;
  $("#edges h2").textContent = isComparison ? `Edges: ${view.name}` : "Edges";
  $("#edges .note").textContent = view.note;
  showTable("#edges", {
    columns: ["source", "target", ...view.edges.columns],
    rows: taken(view)
      .filter((k) => view.ends[k].some(wanted))
      .map((k) => [...view.ends[k].map((node) => ({ node })), ...view.edges.rows[k]]),
  });
  const group = view.nodes ? view : data.views[1];
  $("#nodes h2").textContent = isComparison ? `Nodes: ${group.name}` : "Nodes";
  $("#draws").hidden = !group.nodes.columns.includes("expected_degree");
  showTable("#nodes", {
    columns: ["node", ...group.nodes.columns],
    rows: group.nodes.rows.flatMap((row, node) => (wanted(node) ? [[{ node }, ...row]] : [])),
  });
  draw();
}

const showAll = () => graph.fit({ maxZoomLevel: 1.5 });

$("#search").oninput = ({ target }) => {
  const words = target.value.trim().toLowerCase();
  const { name, label, taxonomy } = data.nodes;
  const has = (k) => [name[k], label[k], taxonomy[k] ?? ""].some((text) => text.toLowerCase().includes(words));
  Object.assign(state, { chosen: null, matches: words ? new Set([...name.keys()].filter(has)) : null });
  refresh();
};
$("#search").onkeydown = ({ key }) => key === "Enter" && state.matches && $("#details .link")?.click();
$("#rate").oninput = ({ target }) => {
  const wasEmpty = !nodes.length;
  state.step = Number(target.value);
  refresh();
  if (wasEmpty) showAll();
};
$("#view").onchange = ({ target }) => {
  state.view = data.views[target.selectedIndex];
  refresh();
};
$("#fit").onclick = () => {
  $("#search").value = "";
  Object.assign(state, { chosen: null, matches: null });
  refresh();
  showAll();
};
graph.on("click", ({ pointer }) => choose(graph.getNodeAt(pointer.DOM) ?? null));
// Until the picture is clicked, the wheel scrolls the page past it.
let zooms = false;
$("#graph").addEventListener("pointerdown", () => (zooms = true), true);
$("#graph").addEventListener("mouseleave", () => (zooms = false));
$("#graph").addEventListener("wheel", (event) => zooms || event.stopPropagation(), { capture: true, passive: true });

// ---- The rest of the page.

document.title = $("#title").textContent = data.title;
$("#summary").append(...data.summary.map((line) => element("p", { className: line.startsWith(" ") ? "indented" : "" }, line)));
$("#view").append(...data.views.map((view) => element("option", {}, view.name)));
$("#view-control").hidden = !isComparison;
$("#rate-control").hidden = !data.rates.length;
Object.assign($("#rate"), { max: data.rates.length - 1, value: data.step });
orders["#nodes"] = { name: "degree", direction: -1 };

$("#modules").hidden = $("a[href='#modules']").hidden = !data.modules;
if (data.modules) showTable("#modules", data.modules);
showTable("#properties", data.properties);
if (isComparison) {
  $("#properties .note").textContent = "These are not tests. A group with more samples shows more edges, even if the networks are the same.";
}
showTable("#factors", data.factors);
if (data.figure) {
  $("#factors .note").textContent = "Unmeasured causes that move many variables at once. The edges are what is left after them.";
  const alt = "The variables that each hidden factor moves most, and its values in the samples";
  $("#factors").append(element("img", { src: `data:image/png;base64,${data.figure}`, alt }));
}
showTable("#left-out", data.leftOut);
if (data.leftOut.total > data.leftOut.rows.length) {
  $("#left-out .note").textContent = `The first ${formatted(data.leftOut.rows.length)} of ${formatted(data.leftOut.total)}; left_out.csv has them all.`;
}
$("#methods p").textContent = data.methods;

refresh();
showAll();
// Two frames on, the picture is on the screen.
requestAnimationFrame(() => requestAnimationFrame(() => (document.body.dataset.drawn = Math.round(performance.now()))));
