// Words, numbers and elements. The script files are joined into one module, in the order of page.html.

const byId = (id) => document.getElementById(id);
const clamp = (x, low, high) => Math.min(Math.max(x, low), high);

// Spells out control and invisible characters, which could hide or reorder a name.
const inert = (s) => s.replace(/[\p{C}\p{Zl}\p{Zp}]/gu, (c) => {
  const code = c.codePointAt(0).toString(16);
  return c === "\n" ? "\\n" : code.length <= 2 ? `\\x${code.padStart(2, "0")}` : `\\u${code.padStart(4, "0")}`;
});

// The only way in which text enters the document: a string child becomes a text node.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.map((child) => (typeof child === "string" ? inert(child) : child)));
  return node;
}

// Lets a path break after its slashes.
const breakable = (name) => name.split(/(?<=.\/)/).flatMap((part) => [part, element("wbr", {})]);

const terms = (pairs) => pairs.filter(([, value]) => value)
  .flatMap(([label, value]) => [element("dt", {}, label), element("dd", {}, value)]);

function painted(className, color) {
  const node = element("span", { className });
  node.style.background = color;
  return node;
}

const count = (n) => String(n).replace(/\B(?=(\d{3})+$)/g, ",");
const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
const percent = (part, whole) => (part > 0 && part < whole / 1000 ? "<0.1%" : `${(100 * part / (whole || 1)).toFixed(1)}%`);

// Ties go to the even digit, as in the figures that the program wrote into the page.
const twoPlaces = new Intl.NumberFormat("en", { minimumFractionDigits: 2, maximumFractionDigits: 2, roundingMode: "halfEven", useGrouping: false });

function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  let power = 0;
  for (; bytes >= 1023.995; power++) bytes /= 1024;
  return `${Number.isInteger(bytes) ? bytes : twoPlaces.format(bytes)} ${units[power]}`;
}

// Cuts out the middle of a name: exporters put the layer at its front and the operator at its back.
function clip(s, length) {
  if (s.length <= length) return s;
  const head = Math.floor((length - 1) * 0.45);
  return `${s.slice(0, head)}…${s.slice(s.length - (length - 1 - head))}`;
}

const tensorSize = (t) => (t.size === "unknown" ? "unknown" : (t.size === "bound" ? "≤ " : "") + size(t.bytes));
const shapeOf = (t) => (t.shape ? `[${t.shape.join(", ")}]` : t.size === "unknown" ? "?" : "");
const stepsOf = (life) => (life.first === life.last ? `${life.first}` : `${life.first}–${life.last}`);
