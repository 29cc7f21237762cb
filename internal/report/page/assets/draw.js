// The picture: the curve of live bytes, the subgraphs, and a rectangle for each buffer.

const theme = {};
const FONT = "11px system-ui, sans-serif";

// A canvas cannot read light-dark(), so each colour is resolved through an element.
function readTheme() {
  const probe = byId("overlay");
  for (const name of ["card", "lane", "line", "ink", "soft", "accent", "wash", "mark"]) {
    probe.style.color = `var(--${name})`;
    theme[name] = getComputedStyle(probe).color;
  }
}

function blank(id) {
  const ctx = byId(id).getContext("2d");
  ctx.reset();
  ctx.scale(devicePixelRatio, devicePixelRatio);
  ctx.font = FONT;
  ctx.textBaseline = "middle";
  return ctx;
}

function within(ctx, top, bottom, draw) {
  ctx.save();
  ctx.beginPath();
  ctx.rect(across.start, top, across.length, bottom - top);
  ctx.clip();
  draw();
  ctx.restore();
}

function fill(ctx, color, x, y, width, height) {
  ctx.fillStyle = color;
  ctx.fillRect(x, y, width, height);
}

function write(ctx, color, align, text, x, y) {
  ctx.fillStyle = color;
  ctx.textAlign = align;
  ctx.fillText(inert(text), x, y);
}

// Writes as much of a name's end as fits, from a slash if it can, and reports whether that was enough to read.
function label(ctx, color, text, x, y, width) {
  text = inert(text);
  const end = (length) => (length === text.length ? text : `…${text.slice(-length).replace(/^[^/]*(?=\/...)/, "")}`);
  let length = Math.min(text.length, Math.floor(width / 4));
  while (length > 0 && ctx.measureText(end(length)).width > width - 7) length = Math.floor(length * 0.92);
  if (length < Math.min(text.length, 5)) return false;
  write(ctx, color, "left", end(length), x + 4, y);
  return true;
}

function dashed(ctx, x1, y1, x2, y2) {
  ctx.strokeStyle = theme.mark;
  ctx.setLineDash([4, 3]);
  ctx.beginPath();
  ctx.moveTo(Math.round(x1) + 0.5, Math.round(y1) + 0.5);
  ctx.lineTo(Math.round(x2) + 0.5, Math.round(y2) + 0.5);
  ctx.stroke();
  ctx.setLineDash([]);
}

function drawPicture() {
  const ctx = blank("picture");
  drawCurve(ctx);
  within(ctx, frame.curveBottom, down.start, () => drawBands(ctx));
  view.lanes.forEach((lane, i) => drawLane(ctx, lane, arenas[i]));
  within(ctx, down.start, down.end, () => {
    drawBoxes(ctx);
    for (const lane of view.lanes) {
      if (lane.limit) drawLimit(ctx, view.budget && !plan.footprint && arenas.length === 1 ? "budget" : "capacity", lane.limit, down.pixel(laneY(lane, lane.limit)));
    }
  });
  drawPeak(ctx);
  drawStepAxis(ctx);
}

function drawLimit(ctx, name, bytes, y) {
  const text = `${name} ${size(bytes)}`, width = ctx.measureText(text).width + 10;
  dashed(ctx, across.start, y, across.end, y);
  fill(ctx, theme.card, across.end - width, y + 2, width, 15);
  write(ctx, theme.mark, "right", text, across.end - 5, y + 10);
}

// Where a pixel covers several steps it shows their highest, so no peak is lost.
function drawCurve(ctx) {
  const { curveTop, curveBottom } = frame, peak = liveAt(peakStep);
  const budget = view.budget <= 3 * peak && !plan.footprint ? view.budget : 0;
  const y = (bytes) => curveBottom - (curveBottom - curveTop) * bytes / Math.max(peak, budget, 1);
  const heights = [];
  for (let x = across.start; x < across.end; x++) {
    const first = Math.floor(across.value(x)), end = Math.max(Math.floor(across.value(x + 1)), first + 1);
    let most = 0;
    for (let step = first; step < end; step++) most = Math.max(most, liveAt(step));
    heights.push(Math.round(y(most)));
  }
  ctx.fillStyle = theme.wash;
  heights.forEach((top, i) => ctx.fillRect(across.start + i, top, 1, curveBottom - top));
  ctx.fillStyle = theme.accent;
  heights.forEach((top, i) => {
    const before = heights[i - 1] ?? top;
    ctx.fillRect(across.start + i, Math.min(top, before), 1, Math.abs(top - before) + 1);
  });
  fill(ctx, theme.line, across.start, curveBottom, across.length, 1);
  write(ctx, theme.soft, "right", size(peak), across.start - 8, y(peak));
  write(ctx, theme.ink, "right", "live bytes", across.start - 8, curveBottom - 8);
  if (budget) drawLimit(ctx, "budget", budget, y(budget));
}

function drawBands(ctx) {
  const drawnTo = new Array(bandRows).fill(-1), { from, to } = across;
  for (const band of view.bands) {
    if (band.depth >= bandRows || band.last + 1 <= from || band.first >= to) continue;
    const x = Math.max(across.pixel(band.first), across.start), end = Math.min(across.pixel(band.last + 1), across.end);
    if (end < drawnTo[band.depth] + 1) continue;
    drawnTo[band.depth] = end;
    const y = frame.curveBottom + 8 + band.depth * BAND_HEIGHT;
    fill(ctx, theme.line, x, y, Math.max(end - x - 1, 1), BAND_HEIGHT - 2);
    if (end - x > 40) label(ctx, theme.ink, band.graph.split("/").at(-1), x, y + 8, end - x);
  }
}

function drawLane(ctx, lane, arena) {
  const top = down.pixel(lane.top), bottom = down.pixel(lane.bottom);
  const from = Math.max(top, down.start), to = Math.min(bottom, down.end);
  if (to <= from) return;
  fill(ctx, theme.lane, across.start, from, across.length, to - from);
  const roomAbove = top - down.pixel(view.lanes.findLast((other) => other.bottom <= lane.top)?.bottom ?? 0);
  if (top > down.start + 12 && roomAbove > 12) {
    const title = `arena ${clip(arena.name, 40)}${arena.device ? ` on ${clip(arena.device, 20)}` : ""}: ${size(arena.bytes)}`;
    label(ctx, theme.ink, title, across.start - 4, top - 8, across.length);
  }
  if (bottom - top < 12) return;
  const perPixel = lane.bytes / (bottom - top), tick = 2 ** Math.max(Math.ceil(Math.log2(perPixel * 40)), 0);
  for (let address = Math.ceil((bottom - to) * perPixel / tick) * tick; address <= lane.bytes; address += tick) {
    const y = Math.round(bottom - address / perPixel);
    if (y < from - 1) break;
    fill(ctx, theme.line, across.start - 4, y - 1, across.length + 4, 1);
    write(ctx, theme.soft, "right", tick * 100 < address ? count(address) : size(address), across.start - 8, y);
  }
}

function drawBoxes(ctx) {
  const found = state.matches?.buffers, { groups } = state.coloring;
  const [left, right, top, bottom] = [across.from, across.to, down.from, down.to];
  const draw = (box) => {
    if (box.to <= left || box.from >= right || box.bottom <= top || box.top >= bottom) return;
    const x = Math.round(across.pixel(Math.max(box.from, left))), w = Math.max(Math.round(across.pixel(Math.min(box.to, right))) - x, 1);
    const y = Math.min(Math.round(down.pixel(Math.max(box.top, top))), down.end - 1);
    const h = Math.max(Math.round(down.pixel(Math.min(box.bottom, bottom))) - y, 1);
    if (w === 1 || h === 1) return hairlines.add(groups[box.buffer.index], x, y, w, h > 3 ? h - 1 : h);
    fill(ctx, colorOf(box.buffer), x, y, w > 3 ? w - 1 : w, h > 3 ? h - 1 : h);
    if (w > 14 && h > 11 && ctx.globalAlpha === 1) drawContents(ctx, box, x, y, w, h);
  };
  hairlines.clear();
  // What a search does not find is drawn faintly, and first.
  for (const [alpha, wanted] of found ? [[0.15, 0], [1, 1]] : [[1]]) {
    hairlines.setAlpha(ctx.globalAlpha = alpha);
    for (const box of boxes) if (!found || found[box.buffer.index] === wanted) draw(box);
  }
  hairlines.drawOn(ctx);
}

// A notch at the foot of a box marks each step at which another tensor comes to use the buffer.
function drawContents(ctx, { buffer, from, to }, x, y, w, h) {
  if (h > 20 && buffer.members.length < w / 4) {
    for (const t of buffer.members) {
      if (t.first > from && t.first < to) fill(ctx, "#10151c55", Math.round(across.pixel(t.first)), y + h - 6, 1, 5);
    }
  }
  const name = from === buffer.first && !("strip_of" in buffer) ? view.labels[buffer.index] : holderAt(buffer, from).name.replace(/_output_0$/, "");
  const amount = size(buffer.bytes);
  if (label(ctx, "#10151c", name, x, y + Math.min(h / 2, 9), w) && h > 34 && ctx.measureText(amount).width < w - 7) {
    write(ctx, "#10151cb0", "left", amount, x + 4, y + 23);
  }
}

function drawPeak(ctx) {
  const x = across.pixel(peakStep + 0.5);
  if (!steps.length || x < across.start || x > across.end) return;
  dashed(ctx, x, 2, x, frame.curveBottom);
  const onLeft = x > across.start + across.length * 0.7;
  write(ctx, theme.mark, onLeft ? "right" : "left", `peak ${size(liveAt(peakStep))} at step ${peakStep}`, x + (onLeft ? -6 : 7), 9);
}

function drawStepAxis(ctx) {
  const least = Math.max((across.to - across.from) / across.length * 70, 1), power = 10 ** Math.floor(Math.log10(least));
  const tick = power * [1, 2, 5, 10].find((multiple) => multiple * power >= least);
  write(ctx, theme.ink, "right", "step", across.start - 14, down.end + 14);
  let free = 0;
  for (let step = Math.ceil((across.from - 0.5) / tick) * tick; step + 0.5 < across.to; step += tick) {
    const x = across.pixel(step + 0.5);
    if (x < free) continue;
    free = x + 56;
    write(ctx, theme.soft, x > across.end - 16 ? "right" : "center", count(Math.abs(step)), x, down.end + 14);
  }
}
