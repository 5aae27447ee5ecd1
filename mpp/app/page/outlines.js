// The objects of a view, as outlines.py packs them: drawing them, and finding the one at a point.

const KINDS = ["found", "unsure", "confirmed", "excluded"];
const MOST_CASED = 3000;

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

class Outline {
  rings = [];
  box = [Infinity, Infinity, -Infinity, -Infinity];
  #path = null;

  constructor(id, kind) {
    Object.assign(this, { id, kind });
  }

  get path() {
    if (this.#path) return this.#path;
    const path = new Path2D();
    for (const ring of this.rings) {
      path.moveTo(ring[0], ring[1]);
      for (let k = 2; k < ring.length; k += 2) path.lineTo(ring[k], ring[k + 1]);
    }
    return (this.#path = path);
  }

  meets([left, top, right, bottom]) {
    const { box } = this;
    return box[0] <= right && box[2] >= left && box[1] <= bottom && box[3] >= top;
  }

  equals(other) {
    return this.kind === other?.kind && this.box.every((side, k) => side === other.box[k]);
  }
}

export class Outlines {
  constructor({ ids = [], kinds, owners = [], corners, unit, steps = [], dots = [] } = {}) {
    this.dots = dots;
    this.objects = ids.map((id, k) => new Outline(id, KINDS[kinds[k]]));
    const [points, sums] = [new Float64Array(steps.length), [0, 0]];
    let next = 0;
    owners.forEach((owner, ring) => {
      const [{ rings, box }, end] = [this.objects[owner], next + 2 * corners[ring]];
      rings.push(points.subarray(next, end));
      for (; next < end; next++) {
        const axis = next % 2;
        points[next] = (sums[axis] += steps[next]) * unit;
        box[axis] = Math.min(box[axis], points[next]);
        box[axis + 2] = Math.max(box[axis + 2], points[next]);
      }
    });
  }

  meeting(box) {
    return this.objects.filter((object) => object.meets(box));
  }

  // The smallest object that holds the point.
  at(pen, [x, y]) {
    pen.resetTransform();
    const area = ({ box }) => (box[2] - box[0]) * (box[3] - box[1]);
    const holding = this.meeting([x, y, x, y]).filter(({ path }) => pen.isPointInPath(path, x, y, "evenodd"));
    return holding.sort((a, b) => area(a) - area(b))[0];
  }

  // Those in view that the other set lacks, or has otherwise.
  without(other, view) {
    const known = new Map(other.objects.map((object) => [object.id, object]));
    return this.meeting(view).filter((object) => !object.equals(known.get(object.id)));
  }

  // How many there are in view, once those in `part` of it are drawn. Lines are thinner for smaller
  // objects, and have dark edges so that they show on any ground.
  draw(pen, view, scale, part = view) {
    const [seen, objects] = [this.meeting(view), this.meeting(part)];
    const size = (scale * seen.reduce((sum, { box }) => sum + box[2] - box[0], 0)) / seen.length;
    const width = Math.min(Math.max(size / 11, 0.8), 2) / scale;
    pen.lineJoin = "round";
    if (seen.length <= MOST_CASED && size > 8) {
      Object.assign(pen, { strokeStyle: "#0008", lineWidth: width + 1.6 / scale });
      for (const { path, kind } of objects) if (kind !== "excluded") pen.stroke(path);
    }
    for (const kind of KINDS) {
      Object.assign(pen, { strokeStyle: colour(kind), lineWidth: kind === "excluded" ? 0.7 * width : width });
      pen.globalAlpha = kind === "excluded" ? 0.75 : 1;
      pen.setLineDash(kind === "unsure" && size > 12 ? [3.5 * width, 1.5 * width] : []);
      for (const object of objects) if (object.kind === kind) pen.stroke(object.path);
    }
    Object.assign(pen, { fillStyle: colour("found"), globalAlpha: 1 });
    const [{ dots }, side] = [this, 1.5 / scale];
    for (let k = 0; k < dots.length; k += 2)
      pen.fillRect(dots[k] - side / 2, dots[k + 1] - side / 2, side, side);
    return seen.length + dots.length / 10;
  }
}

const LIVE = 300; // More outlines than this are moved as a drawing, until the view settles.
const MOST_PATCHES = 20;

// A drawing of outlines, of which no more is drawn again than has changed.
export class Layer {
  #canvas = document.createElement("canvas");
  #last = null;

  drawOn(pen, outlines, map, view, scale, moving) {
    const { width, height } = pen.canvas;
    const [key, last, own] = [`${map} ${width} ${height}`, this.#last, this.#canvas.getContext("2d")];
    const changed = last?.outlines !== outlines;
    if (changed || (last.key !== key && !(moving && last.load > LIVE))) {
      const patchable = last?.key === key && !(outlines.dots.length || last.outlines.dots.length);
      const patches = patchable && [
        ...outlines.without(last.outlines, view),
        ...last.outlines.without(outlines, view),
      ];
      if (patches && patches.length <= MOST_PATCHES && last.load > LIVE) {
        for (const { box } of patches) this.#patch(own, box, outlines, map, view, scale);
        last.outlines = outlines;
      } else {
        Object.assign(this.#canvas, { width, height });
        own.setTransform(map);
        this.#last = { outlines, key, map, load: outlines.draw(own, view, scale) };
      }
    }
    pen.imageSmoothingEnabled = false;
    pen.setTransform(map.multiply(this.#last.map.inverse()));
    pen.drawImage(this.#canvas, 0, 0);
  }

  #patch(pen, box, outlines, map, view, scale) {
    const grown = (pixels) =>
      box.map((side, k) => side + (k < 2 ? -pixels : pixels) / Math.min(map.a, map.d));
    const [left, top, right, bottom] = grown(8).map((at, k) =>
      Math.round(k % 2 ? map.d * at + map.f : map.a * at + map.e),
    );
    pen.save();
    pen.resetTransform();
    pen.clearRect(left, top, right - left, bottom - top);
    pen.clip(new Path2D(`M${left} ${top}H${right}V${bottom}H${left}z`));
    pen.setTransform(map);
    pen.setLineDash([]);
    outlines.draw(pen, view, scale, grown(16));
    pen.restore();
  }
}
