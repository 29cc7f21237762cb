// The pointer and the keyboard.

function pointAt(event) {
  const { left, top } = byId("map").getBoundingClientRect();
  const x = event.clientX - left, y = event.clientY - top;
  if (x < across.start || x >= across.end || y > down.end) return null;
  const step = Math.floor(across.value(x));
  return { x, y, step, tensor: y < down.start ? null : tensorAt(step, down.value(y), down.value(3) - down.value(0)) };
}

function hover(point, event) {
  state.hover = point;
  showTip(event);
  redraw({ picture: false });
}

function listenToPointer(map) {
  let drag = null;
  const release = () => {
    drag = null;
    map.classList.remove("panning");
  };
  map.onpointerdown = (event) => {
    if (event.button !== 0) return;
    drag = { x: event.clientX, y: event.clientY, moved: false };
    map.setPointerCapture(event.pointerId);
  };
  map.onpointermove = (event) => {
    if (drag) drag.moved ||= Math.hypot(event.clientX - drag.x, event.clientY - drag.y) > 4;
    if (!drag?.moved) return hover(pointAt(event), event);
    map.classList.add("panning");
    across.pan(drag.x - event.clientX);
    down.pan(drag.y - event.clientY);
    Object.assign(drag, { x: event.clientX, y: event.clientY });
    hover(null);
    redraw();
  };
  map.onpointerup = (event) => {
    const point = drag && !drag.moved && pointAt(event);
    release();
    if (point) choose(point.step, point.tensor);
  };
  map.onpointercancel = release;
  map.onpointerleave = () => hover(null);
  map.ondblclick = () => keys[state.selected ? "z" : "0"]();
  // Until the map has the focus, the wheel scrolls the page. A pinch arrives with ctrlKey.
  map.addEventListener("wheel", (event) => {
    const point = pointAt(event);
    if (!point || !(event.ctrlKey || event.metaKey || document.activeElement === map)) return;
    event.preventDefault();
    const turn = (event.deltaY || event.deltaX) * (event.deltaMode ? 30 : 1), factor = Math.exp(-clamp(turn, -200, 200) / 300);
    if (event.shiftKey) down.zoom(factor, Math.max(point.y, down.start));
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) across.pan(event.deltaX);
    else across.zoom(factor, point.x);
    hover(null);
    redraw();
  }, { passive: false });
}

const thenRedraw = (move) => () => {
  move();
  redraw();
};

function zoomSteps(factor) {
  const inView = across.from <= state.step && state.step < across.to;
  across.zoom(factor, inView ? across.pixel(state.step + 0.5) : across.start + across.length / 2);
}

// Walks through the buffers that are alive at the chosen step, by address.
function selectNeighbour(by) {
  const alive = [...new Set(boxesAt(state.step).sort((a, b) => b.top - a.top).map((box) => holderAt(box.buffer, state.step)))];
  const at = alive.includes(state.selected) ? alive.indexOf(state.selected) : alive.findIndex((t) => t.buffer === state.selected?.buffer);
  const next = at < 0 ? alive.at(by > 0 ? 0 : -1) : alive[at + by];
  if (next) selectTensor(next);
}

const stride = (event) => (event.shiftKey ? Math.ceil((across.to - across.from) / 10) : 1);

const keys = {
  arrowleft: (event) => selectStep(state.step - stride(event)),
  arrowright: (event) => selectStep(state.step + stride(event)),
  arrowup: () => selectNeighbour(1),
  arrowdown: () => selectNeighbour(-1),
  home: () => selectStep(0),
  end: () => selectStep(stepCount - 1),
  "+": thenRedraw(() => zoomSteps(2)),
  "=": thenRedraw(() => zoomSteps(2)),
  "-": thenRedraw(() => zoomSteps(0.5)),
  0: thenRedraw(zoomToAll),
  z: thenRedraw(() => zoomToTensor(state.selected)),
  p: () => {
    down.show(0, 1);
    across.show(peakStep, peakStep + 1, 24, 24);
    selectStep(peakStep);
  },
  escape: () => choose(state.step, null),
};

const tableKeys = {
  arrowup: () => selectRow(-1),
  arrowdown: () => selectRow(1),
  pageup: () => selectRow(-14),
  pagedown: () => selectRow(14),
  home: () => selectRow(-Infinity),
  end: () => selectRow(Infinity),
  z: keys.z,
  escape: keys.escape,
};

function listenToKeys(node, actions) {
  node.addEventListener("keydown", (event) => {
    const act = actions[event.key.toLowerCase()];
    if (!act || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    act(event);
  });
}
