// The side panel and the tooltip: one step with what is alive there, or one tensor.

const LIST_LIMIT = 60;
const SHARING = { view: "a view of", in_place: "overwrites", part: "a part of", hand_over: "handed over with" };

function tensorTerms(t) {
  return [
    ["Type", `${t.dtype} ${shapeOf(t)}`],
    ["Formula", t.symbolic_shape],
    ["Size", tensorSize(t) + (t.bytes >= 1024 ? ` (${count(t.bytes)} bytes)` : "")],
    ["Kind", t.kind + (t.role === "kv_cache" ? ", key/value cache" : "")],
    ["Graph", t.graph],
    ["Place", t.arena ? `${t.arena} + ${count(t.offset)}` : t.size === "unknown" ? "none" : "outside the arenas"],
    ["Texture", t.texture && `${t.texture.height} × ${t.texture.width}`],
    ["Steps", t.arena && stepsOf(t)],
    ["Sharing", t.shares && `${SHARING[t.sharing] ?? "shares"} ${t.shares}`],
  ];
}

const pair = (className, left, right) => element("span", { className: `pair ${className}` }, element("span", {}, left), element("span", {}, right));

function listing(title, items, row) {
  if (!items.length) return [];
  const rows = items.slice(0, LIST_LIMIT).map((item) => element("li", {}, row(item)));
  if (items.length > LIST_LIMIT) rows.push(element("li", { className: "soft" }, `and ${count(items.length - LIST_LIMIT)} more`));
  return [element("h3", {}, title), element("ul", {}, ...rows)];
}

// The panel is rebuilt on each choice, so focus goes to the map, where the keys work.
function choice(act, ...children) {
  const onclick = () => {
    act();
    byId("map").focus({ preventScroll: true });
  };
  return element("button", { type: "button", onclick }, ...children);
}

function tensorButton(t, amount, aside, ...rest) {
  const name = element("span", { className: "name" }, ...breakable(clip(t.name, 160)));
  return choice(() => selectTensor(t), pair("", name, amount), pair("soft", `${t.dtype} ${t.symbolic_shape ?? shapeOf(t)}`, aside), ...rest);
}

const stepButton = (step) => choice(() => selectStep(step), pair("", element("span", {}, ...breakable(operatorAt(step))), `step ${step}`));

function stepDetails(step) {
  const alive = boxesAt(step).map((box) => box.buffer).sort((a, b) => b.bytes - a.bytes);
  const live = liveAt(step), isPeak = step === peakStep;
  return [
    element("h2", {}, isPeak ? `Peak: ${size(live)} at step ${step}` : `Step ${step}: ${size(live)} alive`),
    element("p", { className: "soft" }, ...breakable(operatorAt(step))),
    ...listing(`${plural(alive.length, "buffer")} alive`, alive, (buffer) => {
      const bar = painted("bar", colorOf(buffer));
      bar.style.width = `${100 * buffer.bytes / (live || 1)}%`;
      return tensorButton(holderAt(buffer, step), size(buffer.bytes), percent(buffer.bytes, live), bar);
    }),
    ...listing("Of unknown size", isPeak ? tensors.filter((t) => t.size === "unknown") : [], (t) => tensorButton(t, "unknown", "")),
    ...listing("The peak", isPeak ? [] : [peakStep], stepButton),
  ];
}

function tensorDetails(t) {
  const sharers = buffers[t.buffer]?.members.filter((other) => other !== t) ?? [];
  return [
    element("h2", { className: "name" }, ...breakable(t.name)),
    element("dl", {}, ...terms([...tensorTerms(t), [t.shares ? "Because" : "Not shared", t.share_reason], ["Note", t.note]])),
    ...listing("Written by ●", steps[t.producer] ? [t.producer] : [], stepButton),
    ...listing("Read by ○", t.readers ?? [], stepButton),
    ...listing("In the same buffer", sharers, (other) => tensorButton(other, tensorSize(other), `steps ${stepsOf(other)}`)),
  ];
}

function showDetails() {
  byId("details").replaceChildren(...(state.selected ? tensorDetails(state.selected) : stepDetails(state.step)));
  byId("details").scrollTop = 0;
}

function showTip(pointer) {
  const tip = byId("tip");
  tip.hidden = !state.hover;
  if (!state.hover) return;
  const { step, tensor: t } = state.hover;
  const readers = t?.readers ?? [];
  const uses = t && [
    ["Written by", steps[t.producer] && `${producerOf(t)} at ${t.producer}`],
    ["Read by", readers.slice(0, 4).map((at) => `${steps[at].op} at ${at}`).join(", ") + (readers.length > 4 ? ", …" : "")],
  ];
  tip.replaceChildren(
    element("h2", { className: t ? "name" : "" }, t ? clip(t.name, 200) : `Step ${step}`),
    element("dl", {}, ...terms(t ? [...tensorTerms(t), ...uses] : [["Runs", operatorAt(step)], ["Alive", size(liveAt(step))]])),
  );
  const place = (at, length, room) => `${Math.max(at + 14 + length > room ? at - 14 - length : at + 14, 0)}px`;
  tip.style.left = "0"; // so that its width does not depend on where it last was
  Object.assign(tip.style, {
    left: place(pointer.clientX, tip.offsetWidth, innerWidth), top: place(pointer.clientY, tip.offsetHeight, innerHeight),
  });
}
