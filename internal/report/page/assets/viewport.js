// Which part of the map is in view, and where that lies on the screen.

const BAND_HEIGHT = 17;
const bandRows = Math.min(view.bands.reduce((rows, band) => Math.max(rows, band.depth + 1), 0), 4);

// A part of 0..whole, laid over some pixels. With edges, the units differ in width: unit i covers
// edges[i]..edges[i + 1]. The private fields count evenly spaced positions, also from 0 to whole.
class Axis {
  #origin = 0;
  #span;
  edges = null;
  start = 0;
  length = 1;
  constructor(whole, least) {
    Object.assign(this, { whole, least: Math.min(least, whole) });
    this.#span = whole;
  }
  #position(value) {
    if (!this.edges) return value;
    const { edges, whole } = this, i = clamp(Math.floor(value), 0, whole - 1);
    return (edges[i] + (value - i) * (edges[i + 1] - edges[i])) * whole / edges[whole];
  }
  #place(origin, span) {
    this.#span = clamp(span, this.least, this.whole);
    this.#origin = clamp(origin + (span - this.#span) / 2, 0, this.whole - this.#span);
  }
  get from() { return this.value(this.start); }
  get to() { return this.value(this.end); }
  get end() { return this.start + this.length; }
  pixel(value) { return this.start + (this.#position(value) - this.#origin) / this.#span * this.length; }
  value(pixel) {
    const position = this.#origin + (pixel - this.start) / this.length * this.#span, { edges, whole } = this;
    if (!edges) return position;
    const edge = position / whole * edges[whole];
    let low = 0;
    for (let high = whole; high - low > 1;) {
      const middle = (low + high) >> 1;
      if (edges[middle] <= edge) low = middle;
      else high = middle;
    }
    return low + (edge - edges[low]) / (edges[low + 1] - edges[low]);
  }
  // Shows from..to, widened by a factor, and to at least some span.
  show(from, to, factor = 1, least = 0) {
    [from, to] = [this.#position(from), this.#position(to)];
    const span = Math.max((to - from) * factor, least);
    this.#place((from + to - span) / 2, span);
  }
  pan(pixels) { this.#place(this.#origin + pixels / this.length * this.#span, this.#span); }
  zoom(factor, pixel) {
    const span = clamp(this.#span / factor, this.least, this.whole);
    this.#place(this.#origin + (pixel - this.start) / this.length * (this.#span - span), span);
  }
  // Scrolls until some of from..to is in view.
  reveal(from, to) {
    if (to <= this.from || from >= this.to) this.show(from, to, 0, this.#span);
  }
}

const across = new Axis(stepCount, 4);
const down = new Axis(1, 64 / Math.max(plan.summary.arena_bytes, 1));
const frame = { width: 0, height: 0, curveTop: 22, curveBottom: 0 };

function measure() {
  const map = byId("map");
  Object.assign(frame, { width: Math.max(map.clientWidth, 200), height: map.clientHeight });
  frame.curveBottom = frame.curveTop + Math.round(frame.height * 0.17);
  Object.assign(across, { start: 68, length: frame.width - 68 - 6 });
  down.start = frame.curveBottom + (bandRows ? 8 + bandRows * BAND_HEIGHT : 0);
  down.length = frame.height - down.start - 22;
  for (const canvas of map.children) {
    canvas.width = frame.width * devicePixelRatio;
    canvas.height = frame.height * devicePixelRatio;
  }
}

function zoomToAll() {
  across.show(0, across.whole);
  down.show(0, down.whole);
}

function zoomToTensor(t) {
  const buffer = buffers[t?.buffer];
  if (!buffer) return;
  const top = laneY(buffer.lane, buffer.offset + buffer.bytes), bottom = laneY(buffer.lane, buffer.offset);
  across.show(t.first, t.last + 1, 1.5, 16);
  down.show(top, bottom, 6);
}
