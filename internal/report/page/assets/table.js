// The table of tensors. Only the rows in view exist as elements.

const ROW_HEIGHT = 26; // as in page.css
const ROWS_IN_VIEW = 20;

const columns = [
  { title: "Name", text: (t) => (t.graph ? `${t.name} in ${t.graph}` : t.name), className: "name" },
  { title: "Producer", text: producerOf },
  { title: "Kind", text: (t) => t.kind },
  { title: "Type", text: (t) => t.dtype },
  { title: "Shape", text: (t) => t.symbolic_shape ?? shapeOf(t) },
  { title: "Size", text: tensorSize, number: (t) => t.bytes ?? Number.MAX_VALUE },
  { title: "Arena", text: (t) => t.arena ?? "" },
  { title: "Offset", text: (t) => (t.arena ? count(t.offset) : ""), number: (t) => t.offset ?? -1 },
  { title: "Steps", text: (t) => (t.arena ? stepsOf(t) : ""), number: (t) => (t.arena ? t.first : -1) },
  { title: "Shares", text: (t) => t.shares ?? "", className: "name" },
];
const classOf = (column) => (column.number ? "number" : column.className ?? "");

const table = { column: null, descending: false, sorted: tensors, rows: [] };

function buildTitles() {
  byId("titles").append(...columns.map((column) => element("div", { role: "columnheader", className: column.number ? "number" : "" },
    element("button", { type: "button", onclick: () => sortBy(column) }, column.title))));
}

// A first click puts the largest size or the first word on top, and a second turns the order round.
function sortBy(column) {
  table.descending = table.column === column ? !table.descending : column.title === "Size";
  table.column = column;
  const keys = tensors.map(column.number ?? column.text), sign = table.descending ? -1 : 1;
  table.sorted = keys.map((_, i) => i).sort((a, b) => sign * (keys[a] < keys[b] ? -1 : +(keys[a] > keys[b]))).map((i) => tensors[i]);
  [...byId("titles").children].forEach((title, i) => {
    title.ariaSort = columns[i] !== column ? null : table.descending ? "descending" : "ascending";
  });
  filterRows();
}

function filterRows() {
  const all = byId("outside").checked;
  const found = state.matches ? table.sorted.filter((t) => state.matches.tensors[t.index]) : table.sorted;
  table.rows = found.filter((t) => all || t.arena || t.size === "unknown");
  const hidden = found.length - table.rows.length;
  byId("matches").value = state.matches ? `${count(table.rows.length)} found${hidden ? `, ${count(hidden)} more outside the arenas` : ""}` : "";
  byId("row-count").textContent = `${count(table.rows.length)} of ${count(tensors.length)}`;
  byId("rows").style.height = `${table.rows.length * ROW_HEIGHT}px`;
  Object.assign(byId("table"), { scrollTop: 0, ariaRowCount: table.rows.length + 1 });
  showRows();
}

function showRows() {
  const first = Math.floor(byId("table").scrollTop / ROW_HEIGHT);
  byId("rows").replaceChildren(...table.rows.slice(first, first + ROWS_IN_VIEW).map((t, i) => {
    const cells = columns.map((column) => element("div", { role: "gridcell", className: classOf(column), title: inert(column.text(t)) }, column.text(t)));
    cells[0].prepend(painted("swatch", buffers[t.buffer] ? colorOf(buffers[t.buffer]) : "none"));
    const row = element("div", { role: "row", ariaRowIndex: first + i + 2, ariaSelected: t === state.selected, onclick: () => selectTensor(t) }, ...cells);
    row.style.top = `${(first + i) * ROW_HEIGHT}px`;
    return row;
  }));
}

function scrollToRow(t) {
  const at = table.rows.indexOf(t), box = byId("table");
  if (at >= 0) box.scrollTop = clamp(box.scrollTop, (at + 2) * ROW_HEIGHT - box.clientHeight, at * ROW_HEIGHT);
}

function selectRow(by) {
  const t = table.rows[clamp(table.rows.indexOf(state.selected) + by, 0, table.rows.length - 1)];
  if (t) selectTensor(t);
}
