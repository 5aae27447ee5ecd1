// Draws each card of the report once it scrolls into sight, so that a long page opens at once.
"use strict";

const MOST_ZOOM = 1000;
const facts = document.getElementById("facts");
const showOutlines = document.getElementById("outlines");
const figures = [...document.querySelectorAll("figure")];

async function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

class Card {
  constructor(figure, view, picture) {
    Object.assign(this, { figure, view, picture, hovered: -1 });
    this.canvas = figure.querySelector("canvas");
    this.pen = this.canvas.getContext("2d");
    const forms = view.paths.map((path) => new Path2D(path));
    this.shapes = view.maps.map(([a, b, c, d, e, f], row) => {
      const shape = new Path2D();
      shape.addPath(forms[view.kinds[row]], { a, b, c, d, e, f });
      return shape;
    });
    this.addButtons();
    this.listen();
    new ResizeObserver(() => this.fit()).observe(this.canvas);
  }

  addButtons() {
    const middle = () => [this.canvas.clientWidth / 2, this.canvas.clientHeight / 2];
    const actions = {
      "+": () => this.zoom(2, ...middle()),
      "−": () => this.zoom(0.5, ...middle()),
      Fit: () => this.fit(),
      Large: () => (this.figure.classList.toggle("large"), this.figure.scrollIntoView()),
    };
    const nav = this.figure.appendChild(document.createElement("nav"));
    for (const [textContent, onclick] of Object.entries(actions)) {
      nav.append(Object.assign(document.createElement("button"), { textContent, onclick }), " ");
    }
  }

  listen() {
    const canvas = this.canvas;
    canvas.onwheel = (event) => {
      if (document.activeElement !== canvas && !event.ctrlKey) return; // The page scrolls.
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY / 400), event.offsetX, event.offsetY);
    };
    canvas.onpointermove = canvas.onpointerdown = (event) => {
      if (event.buttons) this.move(new DOMMatrix().translate(event.movementX, event.movementY));
      this.hover(this.rowAt(event.offsetX, event.offsetY), event);
    };
    canvas.onpointerleave = (event) => this.hover(-1, event);
    showOutlines.addEventListener("change", () => this.move(new DOMMatrix()));
  }

  // `this.map` takes the image's pixels to the canvas's CSS pixels.
  fit() {
    const [left, top, right, bottom] = this.view.window;
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const aspect = this.view.pixelAspect;
    this.canvas.width = width * devicePixelRatio;
    this.canvas.height = height * devicePixelRatio;
    this.fitted = Math.min(width / (right - left), height / (bottom - top) / aspect);
    this.map = new DOMMatrix()
      .translate(width / 2, height / 2)
      .scale(this.fitted, this.fitted * aspect)
      .translate(-(left + right) / 2, -(top + bottom) / 2);
    this.draw();
  }

  zoom(factor, x, y) {
    const zoom = (factor * this.map.a) / this.fitted;
    if (zoom <= 1) this.fit();
    else if (zoom < MOST_ZOOM) this.move(new DOMMatrix().scale(factor, factor, 1, x, y));
  }

  move(change) {
    this.map = change.multiply(this.map);
    this.frame ||= requestAnimationFrame(() => this.draw());
  }

  rowAt(x, y) {
    const point = this.map.inverse().transformPoint({ x, y });
    this.pen.resetTransform();
    return this.shapes.findLastIndex((shape) => this.pen.isPointInPath(shape, point.x, point.y, "evenodd"));
  }

  hover(row, { clientX, clientY }) {
    if (row !== this.hovered) this.move(new DOMMatrix());
    this.hovered = row;
    facts.hidden = row < 0;
    if (row < 0) return;
    const lines = Object.entries(this.view.facts).map(([name, cells]) => `${name}: ${cells[row]}`);
    facts.textContent = lines.join("\n");
    const beside = (at, size, room) => `${Math.max(at + 16 + size < room ? at + 16 : at - 16 - size, 0)}px`;
    facts.style.left = beside(clientX, facts.offsetWidth, innerWidth);
    facts.style.top = beside(clientY, facts.offsetHeight, innerHeight);
  }

  draw() {
    const { pen, canvas, map } = this;
    const [left, right, bottom, top] = this.view.extent;
    this.frame = 0;
    pen.reset();
    pen.setTransform(new DOMMatrix().scale(devicePixelRatio).multiply(map));
    pen.fillStyle = "white";
    pen.fillRect(left, top, right - left, bottom - top);
    if (this.picture) {
      pen.imageSmoothingEnabled = map.a * (right - left) < 4 * this.picture.width;
      pen.drawImage(this.picture, left, top, right - left, bottom - top);
    }
    const crowding = (Math.sqrt(this.shapes.length) * this.fitted) / map.a;
    const thickness = Math.min(Math.max(30 / crowding, 0.4), 1.5) / map.a;
    const outline = (colour, times) => {
      pen.lineWidth = times * thickness;
      pen.strokeStyle = colour;
      if (showOutlines.checked) for (const shape of this.shapes) pen.stroke(shape);
    };
    if (this.view.cased) outline("black", 2.3); // Or they are lost among a photograph's colours.
    outline("#E69F00", 1);
    pen.lineWidth = 3 / map.a;
    pen.strokeStyle = "#56B4E9";
    if (this.hovered >= 0) pen.stroke(this.shapes[this.hovered]);
    this.drawScaleBar(canvas.clientWidth, canvas.clientHeight);
  }

  drawScaleBar(width, height) {
    const { pen, map, view } = this;
    const [pixels, label] = view.ruler.find(([size]) => size * map.a < width / 4) ?? view.ruler.at(-1);
    const bar = pixels * map.a;
    const room = Math.max(bar, 8 * label.length) + 12;
    pen.setTransform(new DOMMatrix().scale(devicePixelRatio).translate(width - 8 - room / 2, height - 8));
    pen.fillStyle = "#000c";
    pen.fillRect(-room / 2, -30, room, 30);
    Object.assign(pen, { fillStyle: "white", font: "12px sans-serif", textAlign: "center" });
    pen.fillRect(-bar / 2, -8, bar, 3);
    pen.fillText(label, 0, -14);
  }
}

async function start(figure) {
  const picture = figure.dataset.picture && Object.assign(new Image(), { src: figure.dataset.picture });
  if (picture) await picture.decode();
  new Card(figure, await unpack(figure.dataset.view), picture);
}

const inSight = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      inSight.unobserve(target);
      start(target);
    }
  },
  { rootMargin: "400px" },
);
figures.forEach((figure) => inSight.observe(figure));

const body = document.querySelector("tbody");
[...body.rows].forEach((row, k) => (row.onclick = () => figures[k].scrollIntoView()));
document.querySelectorAll("th").forEach((heading, column) => {
  let direction = -1;
  heading.onclick = () => {
    const text = (row) => row.cells[column].textContent;
    const order = (a, b) => text(a) - text(b) || text(a).localeCompare(text(b), "en", { numeric: true });
    direction = -direction;
    body.append(...[...body.rows].sort((a, b) => direction * order(a, b)));
  };
});
