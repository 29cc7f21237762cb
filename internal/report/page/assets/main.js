// Changes of state, and the start.

let pending = null;

// Draws at most once a frame.
function redraw({ picture = true } = {}) {
  if (!pending) {
    pending = { picture };
    requestAnimationFrame(() => {
      if (pending.picture) drawPicture();
      drawOverlay();
      pending = null;
    });
  }
  pending.picture ||= picture;
  if (picture) byId("range").value = `steps ${count(Math.floor(across.from))}–${count(Math.ceil(across.to - 1e-6) - 1)}`;
}

function choose(step, tensor) {
  Object.assign(state, { step, selected: tensor });
  showDetails();
  scrollToRow(tensor);
  showRows();
  redraw();
}

function selectStep(step) {
  step = clamp(step, 0, stepCount - 1);
  across.reveal(step, step + 1);
  choose(step, null);
}

function selectTensor(t) {
  const buffer = buffers[t.buffer];
  if (!buffer) return choose(state.step, t);
  across.reveal(t.first, t.last + 1);
  down.reveal(laneY(buffer.lane, t.offset + t.bytes), laneY(buffer.lane, t.offset));
  choose(aliveAt(buffer, state.step) ? state.step : t.first, t);
}

function showColoring(coloring) {
  state.coloring = coloring;
  byId("legend").replaceChildren(...coloring.legend.flatMap((name, group) =>
    (name ? [element("li", { title: inert(name) }, painted("swatch", view.palette[group]), clip(name, 40))] : [])));
  choose(state.step, state.selected);
}

function showSummary() {
  const dimensions = view.facts.find((fact) => fact.label === "Dimensions")?.detail;
  byId("subtitle").append(element("span", {}, [plural(steps.length, "step"), plural(tensors.length, "tensor"),
    plural(buffers.length, "buffer"), dimensions].filter(Boolean).join(" · ")));
  const assumed = view.facts.find((fact) => fact.label === "Assumed");
  for (const [id, text] of [["alert", view.alert], ["assumed", assumed && `Assumed ${assumed.detail}`]]) {
    byId(id).hidden = !text;
    byId(id).append(element("span", {}, text ?? ""));
  }
  byId("figures").append(...view.figures.map(({ label, value, detail }) =>
    element("div", {}, element("dt", {}, label), element("dd", { className: "value" }, value), element("dd", {}, detail))));
  byId("facts").append(...terms(view.facts.map(({ label, detail }) => [label, detail])));
}

function listenToControls() {
  for (const [id, key] of Object.entries({ "zoom-in": "+", "zoom-out": "-", "zoom-peak": "p", "zoom-all": "0" })) byId(id).onclick = keys[key];
  const box = byId("search");
  box.oninput = () => {
    state.matches = search(box.value);
    filterRows();
    redraw();
  };
  listenToKeys(box, { enter: (event) => selectRow(event.shiftKey ? -1 : 1) });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === box) return;
    event.preventDefault();
    box.focus();
  });
  byId("coloring").append(...view.colorings.map(({ by }) => element("option", {}, by)));
  byId("coloring").onchange = (event) => showColoring(view.colorings[event.target.selectedIndex]);
  byId("outside").onchange = filterRows;
  byId("table").onscroll = showRows;
}

function followTheme() {
  const systemIsDark = matchMedia("(prefers-color-scheme: dark)"), root = document.documentElement;
  systemIsDark.onchange = thenRedraw(readTheme);
  byId("theme").onclick = thenRedraw(() => {
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : systemIsDark.matches;
    root.dataset.theme = dark ? "light" : "dark";
    readTheme();
  });
  readTheme();
}

showSummary();
followTheme();
buildTitles();
sortBy(columns.find((column) => column.title === "Size"));
showColoring(state.coloring);
listenToControls();
listenToPointer(byId("map"));
listenToKeys(byId("map"), keys);
listenToKeys(byId("table"), tableKeys);
measure();
new ResizeObserver(() => {
  measure();
  drawPicture();
  drawOverlay();
}).observe(byId("map"));
