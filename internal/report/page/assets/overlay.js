// What follows the pointer and the selection, on a canvas of its own so that the picture stays.

function drawOverlay() {
  const ctx = blank("overlay");
  within(ctx, frame.curveTop, down.end, () => {
    shadeStep(ctx, state.step, 0.1);
    if (state.hover) shadeStep(ctx, state.hover.step, 0.06);
  });
  within(ctx, down.start, down.end + 1, () => {
    outline(ctx, state.hover?.tensor, theme.soft);
    outline(ctx, state.selected, theme.ink);
    markUses(ctx, state.selected);
  });
}

function shadeStep(ctx, step, alpha) {
  const x = across.pixel(step), width = across.pixel(step + 1) - x;
  ctx.globalAlpha = width < 3 ? 4 * alpha : alpha;
  fill(ctx, theme.ink, x, frame.curveTop, Math.max(width - 1, 1), down.end - frame.curveTop);
  ctx.globalAlpha = 1;
}

function extentOf(t) {
  const { lane } = buffers[t.buffer];
  return [down.pixel(laneY(lane, t.offset + t.bytes)), down.pixel(laneY(lane, t.offset))];
}

function outline(ctx, t, color) {
  if (!buffers[t?.buffer]) return;
  const [top, bottom] = extentOf(t).map((y) => clamp(y, -4, frame.height));
  ctx.strokeStyle = color;
  ctx.lineWidth = 2;
  for (const run of runsOf(t)) {
    const [x, end] = run.map((step) => clamp(across.pixel(step), 0, frame.width));
    ctx.strokeRect(x, top, Math.max(end - x - 1, 2), Math.max(bottom - top - 1, 2));
  }
}

// A filled dot where the tensor is written, and a ring where it is read.
function markUses(ctx, t) {
  if (!buffers[t?.buffer]) return;
  const [top, bottom] = extentOf(t), y = (Math.max(top, down.start) + Math.min(bottom, down.end)) / 2;
  if (bottom < down.start || top > down.end) return;
  let drawnTo = -Infinity;
  const dot = (step, color) => {
    const x = across.pixel(step + 0.5);
    if (x < drawnTo + 3) return;
    drawnTo = x;
    ctx.beginPath();
    ctx.arc(x, y, 3.5, 0, 2 * Math.PI);
    Object.assign(ctx, { fillStyle: color, strokeStyle: theme.ink, lineWidth: 1.5 });
    ctx.fill();
    ctx.stroke();
  };
  if (steps[t.producer]) dot(t.producer, theme.ink);
  for (const step of t.readers ?? []) dot(step, theme.card);
}
