// An image with outlines that can be panned and zoomed. The review page and the report share it.
import { Layer, Outlines, colour } from "./outlines.js";
import { steer } from "./steering.js";

const SETTLE_MS = 120;
const MOST_ZOOM = 64; // Screen pixels for one of the image, unless all of it needs more.

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export class Viewer extends EventTarget {
  backdrop = null; // Has draw(pen, view, scale), and may have a leastScale.
  outlines = new Outlines();
  regions = new Outlines();
  spotlight = null;
  stroke = [];
  showsOutlines = true;
  strokes = () => false; // Whether this press draws, and does not pan.
  factsOf = async () => []; // Pairs of a label and a text, for an object.
  #frame = null;
  #centre = [0, 0];
  #layer = new Layer();
  #hovered = null;
  #drawing = 0;
  #settling = 0;

  constructor(stage) {
    super();
    this.canvas = element("canvas", { tabIndex: 0, role: "application" });
    this.canvas.ariaLabel = "The image. Arrow keys move it, and Enter acts on its middle.";
    this.pen = this.canvas.getContext("2d");
    this.bar = element("div", { className: "scale-bar" });
    this.facts = element("dl", { className: "facts", hidden: true, ariaLive: "polite" });
    stage.prepend(this.canvas, element("div", { className: "crosshair" }), this.bar, this.facts);
    new ResizeObserver(() => this.#frame && (this.fitted ? this.fit() : this.#moved())).observe(this.canvas);
    steer(this);
  }

  get middle() {
    return [this.canvas.clientWidth / 2, this.canvas.clientHeight / 2];
  }

  get view() {
    return [...this.toImage([0, 0]), ...this.toImage(this.middle.map((half) => 2 * half))];
  }

  // From the image's pixels to the screen's.
  get #map() {
    const map = new DOMMatrix().translate(...this.middle).scale(this.scale, this.scale * this.#frame.aspect);
    return map.translate(-this.#centre[0], -this.#centre[1]);
  }

  toImage([x, y]) {
    const [across, down] = this.middle;
    const [scale, aspect] = [this.scale ?? 1, this.#frame?.aspect ?? 1];
    return [this.#centre[0] + (x - across) / scale, this.#centre[1] + (y - down) / scale / aspect];
  }

  emit(name, detail) {
    this.dispatchEvent(new CustomEvent(name, { detail }));
  }

  // With no `start`, the view stays as it is.
  open(frame, start) {
    this.#frame = frame;
    this.set({ outlines: new Outlines(), regions: new Outlines(), spotlight: null, backdrop: null });
    if (start) this.fit(start);
  }

  set(parts) {
    Object.assign(this, parts);
    if ("outlines" in parts) this.point(null);
    this.redraw();
  }

  setStroke(points) {
    this.stroke = points;
    this.redraw();
  }

  fit(box = this.#frame.window) {
    this.#centre = [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2];
    this.scale = this.#allowed(this.#scaleFor(box));
    this.#layer = new Layer();
    this.#moved(box.every((side, k) => side === this.#frame.window[k]));
  }

  // Show one object closely, with enough around it to judge it by.
  visit(object) {
    const [left, top, right, bottom] = object.box;
    const margin = 3.5 * Math.max(right - left, bottom - top, 12);
    this.fit([left - margin, top - margin, right + margin, bottom + margin]);
    this.set({ spotlight: object });
  }

  pan(dx, dy) {
    if (!this.#frame) return;
    this.#centre = this.toImage([this.middle[0] - dx, this.middle[1] - dy]);
    this.#moved();
  }

  zoom(factor, about = this.middle) {
    if (!this.#frame) return;
    const before = this.toImage(about);
    this.scale = this.#allowed(this.scale * factor);
    this.#centre = this.toImage(about).map((after, k) => this.#centre[k] + before[k] - after);
    this.#moved();
  }

  // Whether the key is one of those that work wherever the focus is.
  takes({ key }) {
    const act = {
      "+": () => this.zoom(1.5),
      "=": () => this.zoom(1.5),
      "-": () => this.zoom(1 / 1.5),
      0: () => this.fit(),
    }[key];
    if (this.#frame) act?.();
    return Boolean(act);
  }

  // Show the numbers of the object at a place on the screen, or of one within `reach` of it.
  async point(spot, reach = 0) {
    const [x, y] = spot && this.showsOutlines ? this.toImage(spot) : [NaN, NaN];
    const near = reach ? this.outlines.meeting([x - reach, y - reach, x + reach, y + reach])[0] : null;
    const object = this.outlines.at(this.pen, [x, y]) ?? near;
    if (object === this.#hovered) return;
    this.#hovered = object;
    this.facts.hidden = true;
    this.redraw();
    const facts = object ? await this.factsOf(object) : [];
    if (object !== this.#hovered || !facts.length) return;
    this.facts.replaceChildren(
      ...facts.flatMap(([label, text]) => [element("dt", {}, label), element("dd", {}, text)]),
    );
    this.facts.hidden = false;
    const beside = (at, size, room) => `${Math.max(at + 24 + size < room ? at + 24 : at - 24 - size, 4)}px`;
    this.facts.style.left = beside(spot[0], this.facts.offsetWidth, this.canvas.clientWidth);
    this.facts.style.top = beside(spot[1], this.facts.offsetHeight, this.canvas.clientHeight);
  }

  redraw() {
    if (this.#frame && this.scale) this.#drawing ||= requestAnimationFrame(() => this.#draw());
  }

  #scaleFor([left, top, right, bottom]) {
    const [across, down] = this.middle;
    return 1.92 * Math.min(across / (right - left), down / (bottom - top) / this.#frame.aspect) || 1;
  }

  #allowed(scale) {
    const whole = this.#scaleFor(this.#frame.window);
    const least = Math.max(whole / 1.5, this.backdrop?.leastScale ?? 0);
    return Math.min(Math.max(scale, least), Math.max(MOST_ZOOM, 50 * whole));
  }

  #moved(fitted = false) {
    const { window } = this.#frame;
    this.fitted = fitted;
    this.#centre = this.#centre.map((at, k) => Math.min(Math.max(at, window[k]), window[k + 2]));
    this.point(null);
    this.redraw();
    clearTimeout(this.#settling);
    this.#settling = setTimeout(() => {
      this.#settling = 0;
      this.redraw();
      this.emit("settle");
    }, SETTLE_MS);
  }

  #draw() {
    const { canvas, pen, scale } = this;
    const [width, height] = this.middle.map((half) => Math.round(2 * half * devicePixelRatio));
    const map = new DOMMatrix().scale(devicePixelRatio).multiply(this.#map);
    const [left, top, right, bottom] = this.#frame.window;
    this.#drawing = 0;
    if (!(width && height)) return;
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    pen.reset();
    pen.setTransform(map);
    pen.fillStyle = colour("blank");
    pen.fillRect(left, top, right - left, bottom - top);
    this.backdrop?.draw(pen, this.view, scale);
    if (this.showsOutlines) this.#layer.drawOn(pen, this.outlines, map, this.view, scale, this.#settling);
    pen.setTransform(map);
    pen.lineJoin = pen.lineCap = "round";
    const trace = (path, style, thickness) => {
      for (const [strokeStyle, more] of [
        ["#000a", 2],
        [style, 0],
      ]) {
        Object.assign(pen, { strokeStyle, lineWidth: (thickness + more) / scale }).stroke(path);
      }
    };
    if (this.showsOutlines) {
      for (const { path } of this.regions.objects) trace(path, colour("checked"), 2.5);
      for (const object of [this.#hovered, this.spotlight]) if (object) trace(object.path, "white", 2.5);
    }
    if (this.stroke.length) trace(new Path2D(`M${this.stroke[0]}L${this.stroke.join(" ")}`), "white", 2);
    const { ruler } = this.#frame;
    const [pixels, words] =
      ruler.find(([size]) => size * scale < Math.min(this.middle[0] / 2, 160)) ?? ruler.at(-1);
    this.bar.textContent = words;
    this.bar.style.setProperty("--length", `${pixels * scale}px`);
    this.emit("draw");
  }
}
