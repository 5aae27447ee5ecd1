// Mouse, fingers and keys on a viewer's canvas. They pan and zoom, and make its "tap" and "stroke".

const SLACK = { touch: 10, other: 4 }; // A press that moves less is a tap.
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

export function steer(viewer) {
  const { canvas } = viewer;
  const pointers = new Map();
  const place = (event) => {
    const { left, top } = canvas.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  };
  const apart = ([a, b]) => Math.hypot(a[0] - b[0], a[1] - b[1]);
  let press = null;
  let spaceHeld = false;

  function finishStroke() {
    const points = viewer.stroke;
    viewer.setStroke([]);
    if (points.length > 1) viewer.emit("stroke", { points });
  }

  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, place(event));
    const alone = pointers.size === 1;
    const strokes = alone && !event.button && !spaceHeld && viewer.strokes(event);
    press = { start: place(event), taps: alone, strokes };
    viewer.setStroke(strokes ? [viewer.toImage(press.start)] : []);
  };

  canvas.onpointermove = (event) => {
    const [now, before] = [place(event), pointers.get(event.pointerId)];
    if (!before) return viewer.point(now);
    if (press.taps && apart([now, press.start]) < (SLACK[event.pointerType] ?? SLACK.other)) return;
    press.taps = false;
    const spread = pointers.size === 2 && apart([...pointers.values()]);
    pointers.set(event.pointerId, now);
    if (press.strokes) return viewer.setStroke([...viewer.stroke, viewer.toImage(now)]);
    viewer.pan((now[0] - before[0]) / pointers.size, (now[1] - before[1]) / pointers.size);
    if (!spread) return;
    const [a, b] = pointers.values();
    viewer.zoom(apart([a, b]) / spread, [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2]);
  };

  canvas.onpointerup = (event) => {
    if (!pointers.delete(event.pointerId)) return;
    finishStroke();
    if (press.taps && event.button !== 1) tap(press.start, event.button === 2, event.pointerType);
  };
  canvas.onpointercancel = (event) => (pointers.delete(event.pointerId), viewer.setStroke([]));
  canvas.onpointerleave = (event) => event.pointerType === "mouse" && viewer.point(null);
  // Or a quick stroke counts as a fling, and the browser swallows the next tap to stop it.
  canvas.addEventListener("touchstart", (event) => event.preventDefault(), { passive: false });
  canvas.oncontextmenu = (event) => event.preventDefault();
  canvas.onwheel = (event) => {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
    viewer.zoom(Math.exp(-pixels / (event.ctrlKey ? 100 : 400)), place(event));
  };

  function tap(spot, secondary, pointerType) {
    const reach = (SLACK[pointerType] ?? SLACK.other) / viewer.scale;
    viewer.point(spot, reach);
    viewer.emit("tap", { point: viewer.toImage(spot), reach, secondary });
  }

  canvas.onkeyup = canvas.onblur = () => (spaceHeld = false);
  canvas.onkeydown = (event) => {
    const { key, shiftKey } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (key in ARROWS) {
      viewer.pan(...ARROWS[key].map((way) => way * (shiftKey ? 4 : 40)));
      viewer.point(viewer.middle);
    } else if (key === "Enter") {
      if (!viewer.strokes({})) tap(viewer.middle, false);
      else viewer.setStroke([...viewer.stroke, viewer.toImage(viewer.middle)]);
      if (shiftKey) finishStroke();
    } else if (key === "Escape" && viewer.stroke.length) viewer.setStroke([]);
    else if (key === " ") spaceHeld = true;
    else return;
    if (key !== " ") canvas.classList.add("keyed");
    event.preventDefault();
  };
  canvas.addEventListener("pointerdown", () => canvas.classList.remove("keyed"));
}
