// The objects of a view, as outlines.py packs them: drawing them, and finding the one at a point.

const KINDS = ["found", "unsure", "confirmed", "excluded"];
const MOST_CASED = 3000;

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

export class Outlines {
  constructor({ ids = [], kinds, owners = [], corners, unit, steps, dots = [] } = {}) {
    this.dots = dots;
    this.objects = ids.map((id, k) => {
      return {
        id,
        kind: KINDS[kinds[k]],
        path: new Path2D(),
        box: [Infinity, Infinity, -Infinity, -Infinity],
      };
    });
    let [x, y, next] = [0, 0, 0];
    owners.forEach((owner, ring) => {
      const { path, box } = this.objects[owner];
      for (let corner = 0; corner < corners[ring]; corner++) {
        x += steps[next++] * unit;
        y += steps[next++] * unit;
        if (corner) path.lineTo(x, y);
        else path.moveTo(x, y);
        box[0] = Math.min(box[0], x);
        box[1] = Math.min(box[1], y);
        box[2] = Math.max(box[2], x);
        box[3] = Math.max(box[3], y);
      }
    });
  }

  meeting([left, top, right, bottom]) {
    return this.objects.filter(
      ({ box }) => box[0] <= right && box[2] >= left && box[1] <= bottom && box[3] >= top,
    );
  }

  // The smallest object that holds the point.
  at(pen, [x, y]) {
    pen.resetTransform();
    const area = ({ box }) => (box[2] - box[0]) * (box[3] - box[1]);
    const holding = this.meeting([x, y, x, y]).filter(({ path }) => pen.isPointInPath(path, x, y, "evenodd"));
    return holding.sort((a, b) => area(a) - area(b))[0];
  }

  // Lines are thinner for smaller objects, and have dark edges so that they show on any ground.
  draw(pen, view, scale) {
    const objects = this.meeting(view);
    const size = (scale * objects.reduce((sum, { box }) => sum + box[2] - box[0], 0)) / objects.length;
    const width = Math.min(Math.max(size / 11, 0.8), 2) / scale;
    pen.lineJoin = "round";
    if (objects.length <= MOST_CASED && size > 8) {
      Object.assign(pen, { strokeStyle: "#0008", lineWidth: width + 1.6 / scale });
      for (const { path, kind } of objects) if (kind !== "excluded") pen.stroke(path);
    }
    for (const kind of KINDS) {
      Object.assign(pen, { strokeStyle: colour(kind), lineWidth: kind === "excluded" ? 0.7 * width : width });
      pen.setLineDash(kind === "unsure" && size > 12 ? [3.5 * width, 1.5 * width] : []);
      for (const object of objects) if (object.kind === kind) pen.stroke(object.path);
    }
    pen.fillStyle = colour("found");
    const side = 1.5 / scale;
    for (let k = 0; k < this.dots.length; k += 2)
      pen.fillRect(this.dots[k] - side / 2, this.dots[k + 1] - side / 2, side, side);
    return objects.length + this.dots.length / 10;
  }
}
