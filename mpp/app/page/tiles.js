// A viewer's backdrop that fetches the tiles of tiles.py as they come into view.

const AT_ONCE = 3; // A browser has six connections, and a click must find one free.
const KEPT = 150;

export class Tiles {
  sharp = false; // Whether all the tiles in view have arrived.
  #tiles = new Map();
  #wanted = [];
  #loading = 0;

  // Until its own tiles arrive, it shows those of `earlier`: another channel or contrast.
  constructor(picture, window, query, redraw, earlier) {
    Object.assign(this, picture, { window, query, redraw, earlier });
    this.leastScale = 0.5 ** (this.levels + 1) * (Math.max(...window) > this.side << this.levels);
    if (earlier) earlier.earlier = earlier.#tiles.size > earlier.#loading ? null : earlier.earlier;
  }

  draw(pen, view, scale, fetches = true) {
    const sharpest = Math.floor(Math.log2(1.5 / scale / devicePixelRatio));
    const level = Math.min(Math.max(sharpest, 0), this.levels);
    const own = this.#covering(view, level);
    this.#wanted = fetches ? own.filter(({ key }) => !this.#tiles.has(key)) : [];
    this.#fetch();
    pen.imageSmoothingEnabled = scale < 3;
    this.sharp = own.every(({ key }) => this.#tiles.get(key)?.ready);
    if (this.sharp) this.earlier = null;
    else {
      this.earlier?.draw(pen, view, scale, false);
      const coarseFirst = [...this.#tiles.values()].sort((a, b) => b.level - a.level);
      for (const tile of coarseFirst) if (tile.level !== level) this.#paint(pen, tile);
    }
    for (const { key } of own) if (this.#tiles.has(key)) this.#paint(pen, this.#tiles.get(key));
  }

  // Its edges lie on whole pixels of the screen, or seams would show.
  #paint(pen, { ready, level, column, row }) {
    if (!ready) return;
    const [cell, map] = [2 ** level, pen.getTransform()];
    const [left, top] = [column, row].map((k) => k * this.side * cell - 0.5);
    const right = Math.min(left + ready.width * cell, this.window[2]);
    const bottom = Math.min(top + ready.height * cell, this.window[3]);
    const [x0, x1] = [left, right].map((x) => Math.round(map.a * x + map.e));
    const [y0, y1] = [top, bottom].map((y) => Math.round(map.d * y + map.f));
    pen.resetTransform();
    pen.drawImage(ready, 0, 0, (right - left) / cell, (bottom - top) / cell, x0, y0, x1 - x0, y1 - y0);
    pen.setTransform(map);
  }

  // The tiles in view, from the middle outwards.
  #covering(view, level) {
    const side = this.side * 2 ** level;
    const inside = view.map((at, k) => Math.min(Math.max(at + 0.5, 0), this.window[2 + (k % 2)]) / side);
    const [left, top, right, bottom] = inside.map(Math.floor);
    const tiles = [];
    for (let row = top; row <= bottom; row++) {
      for (let column = left; column <= right; column++)
        tiles.push({ key: `${[level, column, row]}`, level, column, row });
    }
    const far = ({ column, row }) => Math.hypot(2 * column - left - right, 2 * row - top - bottom);
    return tiles.sort((a, b) => far(a) - far(b));
  }

  #fetch() {
    while (this.#loading < AT_ONCE && this.#wanted.length) this.#load(this.#wanted.shift());
  }

  async #load(tile) {
    const { key, ...place } = tile;
    this.#loading++;
    this.#tiles.set(key, tile);
    if (this.#tiles.size > KEPT) this.#tiles.delete(this.#tiles.keys().next().value);
    try {
      const response = await fetch(`tile?${new URLSearchParams({ ...this.query, ...place })}`);
      tile.ready = await createImageBitmap(await response.blob());
    } catch {
      setTimeout(() => this.#tiles.delete(key), 5000); // It stays blank, until a later move.
    }
    this.#loading--;
    this.redraw();
  }
}
