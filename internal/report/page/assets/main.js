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
  if (picture) byId("range").value = `steps ${count(Math.floor(across.from + 1e-6))}–${count(Math.ceil(across.to - 1e-6) - 1)}`;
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
  choose(aliveAt(buffer, state.step) || aliveAt(t, state.step) ? state.step : t.first, t);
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
  const warnings = (plan.warnings ?? []).map(({ place, message, hint }) => `${place ? `${place}: ` : ""}${message}${hint ? `; ${hint}` : ""}`);
  if (warnings.length > 3) warnings.splice(3, Infinity, `and ${plural(warnings.length - 3, "more warning")}`);
  for (const [id, texts] of [["alert", [view.alert]], ["cautions", [assumed && `Assumed ${assumed.detail}`, ...warnings]]]) {
    byId(id).append(...texts.filter(Boolean).map((text) => element("p", {}, text)));
    byId(id).hidden = !byId(id).children.length;
  }
  byId("figures").append(...view.figures.map(({ label, value, detail }) =>
    element("div", { className: label === "Budget" && (plan.footprint?.limit_bytes ?? plan.summary.arena_bytes) > view.budget ? "over" : "" },
      element("dt", {}, label), element("dd", { className: "value" }, value), element("dd", {}, detail))));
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
  byId("narrowing").hidden = !view.edges;
  byId("narrow").onchange = thenRedraw(() => {
    const { from, to } = across;
    across.edges = byId("narrow").checked ? view.edges : null;
    across.show(from, to);
  });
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

across.edges = view.edges;
showSummary();
showFootprint();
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
