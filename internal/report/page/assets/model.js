// The plan, indexed for drawing, and what the reader has chosen.

const plan = JSON.parse(byId("plan").textContent);
const view = JSON.parse(byId("view").textContent);
const { tensors, steps, arenas } = plan;
const buffers = plan.buffers ?? [];
const stepCount = Math.max(steps.length, 1);
const peakStep = plan.summary.peak_step;
const liveAt = (step) => steps[step]?.live_bytes ?? 0;
const producerOf = (t) => steps[t.producer]?.op ?? "";

const state = {
  step: peakStep,
  selected: null, // a tensor
  hover: null, // {step, tensor}, where tensor may be null
  matches: null, // {tensors, buffers}, each flags by index; null without a search
  coloring: view.colorings[0],
};

// Across the map, x counts steps. Down it, y runs from 0 to 1 through all the arenas.
const laneY = (lane, address) => lane.bottom - (lane.bottom - lane.top) * address / lane.bytes;

// One box for each stretch of steps in which a buffer is alive.
const boxes = [];
const laneOf = new Map(arenas.map((arena, i) => [arena.name, view.lanes[i]]));
buffers.forEach((buffer, index) => {
  Object.assign(buffer, { index, lane: laneOf.get(buffer.arena), members: [], named: tensors[view.names[index]] });
  if (!buffer.named || !buffer.bytes) return;
  const top = laneY(buffer.lane, buffer.offset + buffer.bytes), bottom = laneY(buffer.lane, buffer.offset);
  for (const [from, to] of runsOf(buffer)) boxes.push({ buffer, from, to, top, bottom });
});
tensors.forEach((t, index) => {
  t.index = index;
  buffers[t.buffer]?.members.push(t);
});
// A strip holds those of its buffer's tensors that reach into it.
for (const strip of buffers.filter((buffer) => "strip_of" in buffer)) {
  strip.members = buffers[strip.strip_of].members.filter((t) => t.offset < strip.offset + strip.bytes && strip.offset < t.offset + t.bytes);
}

// The half-open stretches of a lifetime between its gaps.
function runsOf(life) {
  const runs = [];
  let from = life.first;
  for (const [first, last] of life.gaps ?? []) {
    runs.push([from, first]);
    from = last + 1;
  }
  runs.push([from, life.last + 1]);
  return runs.filter(([start, end]) => start < end);
}

const aliveAt = (life, step) => life.first <= step && step <= life.last &&
  !life.gaps?.some(([first, last]) => first <= step && step <= last);
const boxesAt = (step) => boxes.filter((box) => box.from <= step && step < box.to);
const colorOf = (buffer) => view.palette[state.coloring.groups[buffer.index]];

// The tensor that a buffer holds at a step: of those that pass the test, the largest, then the newest.
function holderAt(buffer, step, test = () => true) {
  let best = null;
  for (const t of buffer.members) {
    if (aliveAt(t, step) && test(t) && (!best || (t.bytes - best.bytes || t.first - best.first) > 0)) best = t;
  }
  return best ?? buffer.named;
}

// The tensor at a point, or the nearest one within reach, so that a hairline can be picked too.
function tensorAt(step, y, reach) {
  let found = null;
  for (const box of boxesAt(step)) {
    const distance = Math.max(box.top - y, y - box.bottom, 0);
    if (distance <= reach) [found, reach] = [box.buffer, distance];
  }
  return found && holderAt(found, step, (t) => laneY(found.lane, t.offset + t.bytes) <= y && y <= laneY(found.lane, t.offset));
}

let haystacks = null;

// Finds the tensors that have every word in their name, graph, producer, type, kind or shape.
function search(query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  if (!words.length) return null;
  haystacks ??= tensors.map((t) => inert([t.name, t.graph, producerOf(t), steps[t.producer]?.name, t.dtype, t.kind,
    t.role, t.symbolic_shape, shapeOf(t)].join(" ")).toLowerCase());
  const found = { tensors: new Uint8Array(tensors.length), buffers: new Uint8Array(buffers.length) };
  haystacks.forEach((haystack, i) => {
    if (!words.every((word) => haystack.includes(word))) return;
    found.tensors[i] = 1;
    if (tensors[i].arena) found.buffers[tensors[i].buffer] = 1;
  });
  for (const strip of buffers) {
    if ("strip_of" in strip) found.buffers[strip.index] = strip.members.some((t) => found.tensors[t.index]);
  }
  return found;
}

function operatorAt(step) {
  const s = steps[step];
  if (!s) return "no operator";
  return [s.op, s.name || `node ${s.node}`, s.phase && `(${s.phase})`, s.graph && `in ${s.graph}`, s.device && `on ${s.device}`]
    .filter(Boolean).join(" ");
}
