// Boxes one pixel wide or high, of which a large plan has tens of thousands. They are written straight into
// an image, and not at all where it is covered already, so the canvas gets one call for all of them.
const hairlines = {
  canvas: element("canvas", {}),
  clear() {
    const { width, height } = frame;
    if (this.image?.width !== width || this.image.height !== height) {
      Object.assign(this.canvas, { width, height });
      this.image = new ImageData(width, height);
      this.pixels = new Uint32Array(this.image.data.buffer);
    }
    this.pixels.fill(0);
    this.used = false;
  },
  setAlpha(alpha) {
    this.alpha = Math.round(255 * alpha);
    const channels = view.palette.flatMap((hex) => [...[1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16)), this.alpha]);
    this.colors = new Uint32Array(Uint8Array.from(channels).buffer);
  },
  add(group, x, y, w, h) {
    const { pixels, alpha, image: { data, width } } = this, color = this.colors[group];
    const first = y * width + x, stride = h === 1 ? 1 : width, last = first + (w * h - 1) * stride, middle = first + (w * h >> 1) * stride;
    if (data[4 * first + 3] === alpha && data[4 * middle + 3] === alpha && data[4 * last + 3] === alpha) return;
    for (let i = first; i <= last; i += stride) pixels[i] = color;
    this.used = true;
  },
  drawOn(ctx) {
    if (!this.used) return;
    this.canvas.getContext("2d").putImageData(this.image, 0, 0);
    ctx.imageSmoothingEnabled = false;
    ctx.drawImage(this.canvas, 0, 0);
  },
};
