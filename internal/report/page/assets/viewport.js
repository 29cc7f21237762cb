// Which part of the map is in view, and where that lies on the screen.

const BAND_HEIGHT = 17;
const bandRows = Math.min(view.bands.reduce((rows, band) => Math.max(rows, band.depth + 1), 0), 4);

// A range within 0..whole, laid over some pixels.
class Axis {
  constructor(whole, least) {
    Object.assign(this, { whole, least: Math.min(least, whole), from: 0, span: whole, start: 0, length: 1 });
  }
  get to() { return this.from + this.span; }
  get end() { return this.start + this.length; }
  pixel(value) { return this.start + (value - this.from) / this.span * this.length; }
  value(pixel) { return this.from + (pixel - this.start) / this.length * this.span; }
  show(from, span) {
    this.span = clamp(span, this.least, this.whole);
    this.from = clamp(from, 0, this.whole - this.span);
  }
  center(value, span) {
    span = clamp(span, this.least, this.whole);
    this.show(value - span / 2, span);
  }
  zoom(factor, around) {
    const span = clamp(this.span / factor, this.least, this.whole);
    this.show(around - (around - this.from) * span / this.span, span);
  }
  // Scrolls until some of from..to is in view.
  reveal(from, to) {
    if (to <= this.from || from >= this.to) this.center((from + to) / 2, this.span);
  }
}

const across = new Axis(stepCount, 4);
const down = new Axis(1, 64 / Math.max(plan.summary.arena_bytes, 1));
const frame = { width: 0, height: 0, curveTop: 22, curveBottom: 0 };

function measure() {
  const map = byId("map");
  Object.assign(frame, { width: map.clientWidth, height: map.clientHeight });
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
  across.center((t.first + t.last + 1) / 2, Math.max((t.last + 1 - t.first) * 1.5, 16));
  down.center((top + bottom) / 2, (bottom - top) * 6);
}
