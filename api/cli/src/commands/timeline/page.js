// Draws the timeline on a canvas. All analysis was done when the page was made.
// Text from the trace only ever goes through textContent and fillText, so it cannot become markup.
"use strict";

const { lanes, events, path } = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const canvas = byId("chart");
const pen = canvas.getContext("2d");
const GUTTER = 130, AXIS = 26, ROW = 28, BAR = 20, LANE_GAP = 10, MAX_ROWS = 8, MAX_LISTED = 50;

// Events come sorted by start. Times are nanoseconds from the first event.
const span = events.reduce((latest, event) => Math.max(latest, event.end), 1);
const view = { left: 0, width: span, top: 0 };
let selected = null, matches = null, nextMatch = 0, height = 0, drawPending = false;

function link() {
  for (const event of events) Object.assign(event, { next: [], children: [] });
  for (const event of events) {
    event.after = event.after.map((index) => events[index]);
    event.cause = events[event.cause];
    event.parent = events[event.parent];
    event.parent?.children.push(event);
    event.after.forEach((earlier) => earlier.next.push(event));
  }
  path.forEach((index) => (events[index].critical = true));
}

// Overlapping events of a lane go on rows of their own.
function layOut() {
  const rowsOf = lanes.map(() => []);
  for (const event of events) {
    const rows = rowsOf[event.lane];
    let row = rows.find((row) => row.end <= event.start);
    if (!row && rows.length < MAX_ROWS) rows.push({ events: [], end: 0 });
    event.row = row ??= rows.at(-1);
    row.end = Math.max(row.end, event.end);
    row.events.push(event);
  }
  return rowsOf.map((rows, index) => {
    const lane = { name: lanes[index], rows, y: height, height: rows.length * ROW + LANE_GAP };
    rows.forEach((row, number) => (row.y = height + LANE_GAP / 2 + number * ROW + 2));
    height += lane.height;
    return lane;
  });
}

const plotWidth = () => Math.max(1, canvas.clientWidth - GUTTER - 10);
const xOf = (time) => GUTTER + ((time - view.left) / view.width) * plotWidth();
const timeAt = (x) => view.left + ((x - GUTTER) / plotWidth()) * view.width;
const yOf = (item) => AXIS + item.y - view.top;

// Some of a row's events. `reach` is the latest end so far, which never decreases and so can be bisected.
function layerOf(list, dimmed) {
  const reach = new Float64Array(list.length);
  list.forEach((event, index) => (reach[index] = Math.max(event.end, index && reach[index - 1])));
  return { events: list, reach, dimmed };
}

// A row is painted in layers, so that a match, a critical event or a failure shows among any number of others.
function stack() {
  const showCritical = byId("critical").checked;
  for (const row of layout.flatMap((lane) => lane.rows)) {
    const lit = matches ? row.events.filter((event) => event.matched) : row.events;
    const above = [matches ? lit : [], lit.filter((event) => showCritical && event.critical), lit.filter((event) => event.status < 0)];
    row.layers = [layerOf(row.events, Boolean(matches)), ...above.map((list) => layerOf(list, false))];
  }
  redraw();
}

function firstReaching({ reach }, time) {
  let low = 0, high = reach.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (reach[middle] < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

function unitFor(nanoseconds) {
  return [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]].find(([size]) => nanoseconds >= size) ?? [1, "ns"];
}

function duration(nanoseconds) {
  const [size, unit] = unitFor(nanoseconds);
  return `${+(nanoseconds / size).toPrecision(3)} ${unit}`;
}

function colourOf(event) {
  if (event.status < 0) return "#ee5f5b";
  if (event.kind !== "command") return event.kind === "build" ? "#e3cf9b" : "#c4c9d4";
  const hash = [...event.name].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 9973, 0);
  return `hsl(${75 + ((hash * 47) % 225)} 58% 76%)`;
}

function drawAxis(theme) {
  const rough = Math.max(1, (view.width / plotWidth()) * 90);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((factor) => factor * power >= rough) * power;
  const [size, unit] = unitFor(view.left + view.width);
  for (let time = Math.max(0, Math.ceil(view.left / step) * step); time < view.left + view.width; time += step) {
    pen.fillStyle = theme.rule;
    pen.fillRect(Math.round(xOf(time)), 6, 1, canvas.clientHeight);
    pen.fillStyle = theme.faint;
    pen.fillText(`${time / size} ${unit}`, xOf(time) + 4, AXIS / 2);
  }
}

// Events that an earlier bar covers are skipped by bisection, so a frame costs no more than its pixels.
function drawLayer(layer, y, theme) {
  const scale = plotWidth() / view.width, edge = canvas.clientWidth + 2, showCritical = byId("critical").checked;
  pen.globalAlpha = layer.dimmed ? 0.18 : 1;
  for (let index = firstReaching(layer, view.left); index < layer.events.length; ) {
    const event = layer.events[index];
    const from = Math.max(0, GUTTER + (event.start - view.left) * scale);
    const to = Math.min(edge, GUTTER + (event.end - view.left) * scale);
    if (from > edge) break;
    const width = Math.max(2, to - from), outlined = showCritical && event.critical, roomy = width > 4;
    index = Math.max(index + 1, firstReaching(layer, view.left + (from + width - GUTTER) / scale));

    const marked = outlined && !roomy && !layer.dimmed && event.status >= 0;
    pen.fillStyle = marked ? theme.critical : (event.colour ??= colourOf(event));
    pen.fillRect(from, y, width, BAR);
    if (roomy) {
      pen.strokeStyle = outlined ? theme.critical : theme.paper;
      pen.lineWidth = outlined ? 2 : 1;
      pen.strokeRect(from, y, width, BAR);
    }
    const textFrom = Math.max(from, GUTTER) + 4;
    if (to - textFrom > 18) {
      pen.fillStyle = "#1c2230";
      pen.fillText(event.name.slice(0, (to - textFrom) / 6.5), textFrom, y + BAR / 2, to - textFrom - 2);
    }
  }
  pen.globalAlpha = 1;
}

function drawArrow(earlier, later) {
  const clamp = (x) => Math.max(-1e5, Math.min(1e5, x));
  const [x0, y0] = [clamp(xOf(earlier.end)), yOf(earlier.row) + BAR / 2];
  const [x1, y1] = [clamp(xOf(Math.max(later.start, earlier.end))), yOf(later.row) + BAR / 2];
  pen.beginPath();
  pen.moveTo(x0, y0);
  pen.bezierCurveTo(x0 + 16, y0, x1 - 16, y1, x1, y1);
  pen.moveTo(x1 - 5, y1 - 4);
  pen.lineTo(x1, y1);
  pen.lineTo(x1 - 5, y1 + 4);
  pen.stroke();
}

function drawSelection(theme) {
  const y = yOf(selected.row);
  const [queued, from, to] = [selected.queued, selected.start, selected.end].map((time) =>
    Math.max(0, Math.min(canvas.clientWidth + 9, xOf(time))));
  pen.strokeStyle = pen.fillStyle = theme.ink;
  pen.lineWidth = 1.25;
  pen.fillRect(queued, y + BAR + 3, from - queued, 1.5);
  pen.strokeRect(from - 2, y - 2, Math.max(2, to - from) + 4, BAR + 4);
  selected.after.slice(0, MAX_LISTED).forEach((earlier) => drawArrow(earlier, selected));
  selected.next.slice(0, MAX_LISTED).forEach((later) => drawArrow(selected, later));
}

function clipped(x, y, paint) {
  pen.save();
  pen.beginPath();
  pen.rect(x, y, canvas.clientWidth, canvas.clientHeight);
  pen.clip();
  paint();
  pen.restore();
}

function draw() {
  drawPending = false;
  const style = getComputedStyle(document.body), theme = {};
  for (const name of ["paper", "stripe", "rule", "ink", "faint", "critical"]) theme[name] = style.getPropertyValue(`--${name}`);
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "12px system-ui, sans-serif";
  pen.textBaseline = "middle";

  const visible = layout.filter((lane) => yOf(lane) + lane.height > AXIS && yOf(lane) < canvas.clientHeight);
  clipped(0, AXIS, () => visible.forEach((lane) => {
    pen.fillStyle = theme.stripe;
    pen.fillRect(0, yOf(lane) + 1, canvas.clientWidth, lane.height - 2);
    pen.fillStyle = theme.ink;
    pen.fillText(lane.name, 12, yOf(lane) + (ROW + LANE_GAP) / 2, GUTTER - 16);
  }));
  clipped(GUTTER, 0, () => drawAxis(theme));
  clipped(GUTTER, AXIS, () => {
    visible.forEach((lane) => lane.rows.forEach((row) => row.layers.forEach((layer) => drawLayer(layer, yOf(row), theme))));
    if (selected) drawSelection(theme);
  });
}

function show(left, width, top = view.top) {
  view.width = Math.max(20, Math.min(span * 1.04, width));
  view.left = Math.max(-0.02 * span, Math.min(span * 1.02 - view.width, left));
  view.top = Math.max(0, Math.min(height + AXIS - canvas.clientHeight, top));
  if (!drawPending) requestAnimationFrame(draw);
  drawPending = true;
}
const redraw = () => show(view.left, view.width);
const showAll = () => show(-Infinity, Infinity);

function zoom(factor, around) {
  if (view.width * factor >= 20) show(around - (around - view.left) * factor, view.width * factor);
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function linkTo(event) {
  return Object.assign(element("button", event.name), { onclick: () => reveal(event) });
}

function section(id, title, content) {
  return [element("h3", title), Object.assign(content, { id })];
}

function facts(id, title, pairs) {
  const item = (pair) => element("li", ...pair.map((text) => element("span", String(text))));
  return pairs.length ? section(id, title, element("ul", ...pairs.map(item))) : [];
}

function eventList(id, title, list) {
  const item = (event) => element("li", linkTo(event), element("span", duration(event.end - event.start)));
  const items = list.slice(0, MAX_LISTED).map(item);
  if (list.length > MAX_LISTED) items.push(element("li", `and ${list.length - MAX_LISTED} more`));
  return list.length ? section(id, title, element("ul", ...items)) : [];
}

function reasonFor(event) {
  const cause = event.cause && linkTo(event.cause), delay = duration(event.start - event.ready);
  const sentence = {
    enqueue: () => [`Nothing held it back: it started ${delay} after the host enqueued it.`],
    dependency: () => ["It waited for ", cause, `, its last dependency, and started ${delay} later.`],
    parent: () => ["Only its parent, ", cause, `, held it back: it started ${delay} after it was ready.`],
    compile: () => [`Its kernel had to be compiled, so it was submitted ${duration(event.submit - event.queued)} after it was queued.`],
    core: () => [`It was ready, but no core was free for ${delay}, until `, cause, " ended."],
    abort: () => cause ? ["It never ran: ", cause, " failed, which aborted it."] : ["It never ran."],
  }[event.reason];
  return sentence ? section("reason", "Why it started then", element("p", ...sentence())) : [];
}

function describe(event) {
  const stamps = event.kind === "command" ? ["queued", "submit", "ready", "start", "end"] : ["start", "end"];
  if (event.complete > event.end) stamps.push("complete");
  const time = (stamp) => [stamp, `${(event[stamp] / 1e3).toLocaleString("en", { minimumFractionDigits: 3 })} µs`];
  const notes = [lanes[event.lane], duration(event.end - event.start)];
  if (event.status < 0) notes.push(`failed with status ${event.status}`);
  if (event.critical) notes.push("on the critical path");
  return [
    element("h2", event.name), element("p", notes.join(" · ")), ...reasonFor(event),
    ...facts("times", "Timestamps", stamps.map(time)),
    ...eventList("after", "Waited for", event.after), ...eventList("next", "Triggered", event.next),
    ...eventList("parent", "Child of", event.parent ? [event.parent] : []), ...eventList("children", "Children", event.children),
    ...facts("more", "Details", Object.entries(event.details ?? {})),
  ];
}

function overview() {
  if (!events.length) return [element("h2", "The trace has no events")];
  const chain = path.map((index) => events[index]), totals = new Map();
  for (const { name, start, end } of chain) totals.set(name, (totals.get(name) ?? 0) + end - start);
  const largest = [...totals].sort((a, b) => b[1] - a[1]).slice(0, 8);
  return [
    element("h2", "Critical path"), element("p", "The chain of events that decided when the last command ended."),
    ...(chain.length > MAX_LISTED ? facts("totals", "Time by name", largest.map(([name, time]) => [name, duration(time)])) : []),
    ...eventList("path", "In order", chain),
  ];
}

function select(event) {
  selected = event;
  byId("details").replaceChildren(...(event ? describe(event) : overview()));
  redraw();
}

// Selects an event, and moves the view only if it could not be seen.
function reveal(event) {
  const length = event.end - event.start;
  const inView = event.end >= view.left && event.start <= view.left + view.width;
  const width = xOf(event.end) - xOf(event.start) < 3 && length > 0 ? length * 40 : view.width;
  const top = Math.min(event.row.y - 9, Math.max(view.top, event.row.y + ROW + AXIS - canvas.clientHeight));
  show(inView && width === view.width ? view.left : event.start - width / 3, width, top);
  select(event);
}

function eventAt(x, y) {
  const row = layout.flatMap((lane) => lane.rows).find((row) => y >= yOf(row) - 3 && y <= yOf(row) + BAR + 3);
  if (!row || x < GUTTER || y < AXIS) return null;
  const time = timeAt(x), limit = timeAt(x + 4), distance = (event) => Math.max(event.start - time, time - event.end, 0);
  let nearest = null;
  for (let index = firstReaching(row.layers[0], timeAt(x - 4)); row.events[index]?.start <= limit; index++) {
    if (!nearest || distance(row.events[index]) < distance(nearest)) nearest = row.events[index];
  }
  return nearest;
}

function search(text) {
  const needle = text.toLowerCase();
  const textOf = (event) => (event.text ??= [event.name, ...Object.values(event.details ?? {})].join(" ").toLowerCase());
  matches = needle ? events.filter((event) => (event.matched = textOf(event).includes(needle))) : null;
  nextMatch = 0;
  byId("matches").textContent = matches ? `${matches.length.toLocaleString("en")} found` : "";
  stack();
}

function listen() {
  let drag = null;
  canvas.onpointerdown = ({ offsetX, offsetY }) => (drag = { x: offsetX, y: offsetY, ...view, moved: false });
  canvas.onpointermove = ({ offsetX, offsetY, buttons }) => {
    if (drag && buttons) {
      drag.moved ||= Math.hypot(offsetX - drag.x, offsetY - drag.y) > 3;
      return show(drag.left - ((offsetX - drag.x) / plotWidth()) * view.width, view.width, drag.top + drag.y - offsetY);
    }
    const event = eventAt(offsetX, offsetY);
    canvas.title = event ? `${event.name}, ${duration(event.end - event.start)}` : "";
    canvas.style.cursor = event ? "pointer" : "grab";
  };
  canvas.onclick = ({ offsetX, offsetY }) => drag?.moved || select(eventAt(offsetX, offsetY));
  canvas.onwheel = (wheel) => {
    wheel.preventDefault();
    show(view.left + (wheel.deltaX / plotWidth()) * view.width, view.width);
    zoom(1.002 ** wheel.deltaY, timeAt(wheel.offsetX));
  };
  canvas.onkeydown = ({ key }) => {
    const [across, down] = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[key] ?? [0, 0];
    show(view.left + (across * view.width) / 8, view.width, view.top + down * ROW);
    zoom({ "+": 0.7, "=": 0.7, "-": 1 / 0.7 }[key] ?? 1, view.left + view.width / 2);
    if (key === "Escape") select(null);
  };
  byId("search").oninput = ({ target }) => search(target.value);
  byId("search").onkeydown = ({ key }) => {
    if (key === "Enter" && matches?.length) reveal(matches[nextMatch++ % matches.length]);
  };
  byId("critical").onchange = stack;
  byId("fit").onclick = () => (showAll(), select(null));
  matchMedia("(prefers-color-scheme: dark)").onchange = redraw;
  new ResizeObserver(redraw).observe(canvas);
}

link();
const layout = layOut();
byId("summary").textContent = `${events.length.toLocaleString("en")} events in ${duration(span)}`;
listen();
stack();
showAll();
select(null);
