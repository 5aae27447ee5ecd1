// What scripts add to the report: a closer look at each image, and sorting.
import { Outlines } from "./outlines.js";
import { Viewer, element } from "./viewer.js";

const $ = (id) => document.getElementById(id);
const cards = [...document.querySelectorAll("#cards figure:has(.frame)")];
const viewer = new Viewer($("stage"));
let shown = 0;
let unsure = [];

function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

async function look(place) {
  const card = cards[(shown = (place + cards.length) % cards.length)];
  const { frame, extent, outlines, facts } = await unpack(card.dataset.packed);
  const [picture, [left, right, bottom, top]] = [card.querySelector(".picture"), extent];
  const draw = (pen, view, scale) => {
    pen.imageSmoothingEnabled = scale * (right - left) < 3 * picture.naturalWidth;
    pen.drawImage(picture, left, top, right - left, bottom - top);
  };
  $("closer-title").textContent =
    `${card.querySelector(".name").textContent}: ${card.querySelector("figcaption b").textContent}`;
  if (!$("closer").open) $("closer").showModal();
  viewer.open(frame, frame.window);
  viewer.set({
    backdrop: picture && { draw },
    outlines: new Outlines(outlines),
    showsOutlines: $("outlines").checked,
  });
  viewer.factsOf = async ({ id }) => {
    const row = facts.id.indexOf(`${id}`);
    return Object.entries(facts).map(([label, texts]) => [label, texts[row]]);
  };
  unsure = viewer.outlines.objects.filter(({ kind }) => kind === "unsure");
  $("next-unsure").hidden = !unsure.length;
  viewer.canvas.focus();
}

for (const [place, card] of cards.entries()) {
  const opener = element("button", { className: "opener", onclick: () => look(place) });
  opener.ariaLabel = `Look closer at ${card.querySelector(".name").textContent}`;
  card.querySelector(".mount").append(opener);
}
$("previous").onclick = () => look(shown - 1);
$("next").onclick = () => look(shown + 1);
$("close").onclick = () => $("closer").close();
$("toggle").onclick = () => viewer.set({ showsOutlines: ($("outlines").checked = !$("outlines").checked) });
$("next-unsure").onclick = () => {
  unsure.push(unsure.shift());
  viewer.visit(unsure.at(-1));
  viewer.point(viewer.middle, 1);
};
for (const button of document.querySelectorAll("[data-zoom]"))
  button.onclick = () => viewer.takes({ key: button.dataset.zoom });
$("closer").onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey) return;
  const buttons = [...document.querySelectorAll("[aria-keyshortcuts]:not([hidden])")];
  buttons.find((button) => button.ariaKeyShortcuts === event.key.toUpperCase())?.click();
  viewer.takes(event);
};

// Values are compared only within one unit, and rows that have none stay at the end.
const [headings, body] = [[...$("summary").tHead.rows[0].cells], $("summary").tBodies[0]];
for (const [column, heading] of headings.entries()) {
  const sort = () => {
    const way = heading.ariaSort === "ascending" ? -1 : 1;
    const key = (row) => ({ unit: "", value: "", ...row.cells[column]?.dataset });
    const rising = (a, b) => (column ? a - b : a.localeCompare(b, "en", { numeric: true }));
    const order = (a, b) =>
      !a.value - !b.value || a.unit.localeCompare(b.unit) || way * rising(a.value, b.value);
    body.append(...[...body.rows].sort((a, b) => order(key(a), key(b))));
    for (const each of headings)
      each.ariaSort = each !== heading ? null : way > 0 ? "ascending" : "descending";
  };
  heading.append(element("button", { onclick: sort }, ...heading.childNodes));
}
