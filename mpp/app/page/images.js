// The list of images, and the way from one to another.
import { open } from "./opened.js";
import { $, ask, counted, page, slide, tell } from "./shell.js";
import { element } from "./viewer.js";

const links = new Map();

export const titleOf = ({ name, plane, planes }) => (planes > 1 ? `${name}, plane ${plane}` : name);

export function badgesOf({ error, doubtful, checked, partly, corrections }) {
  const badges = [
    error && ["failed", "Failed"],
    doubtful && !checked && ["doubtful", "Doubtful"],
    (checked || partly) && ["checked", checked ? "Checked" : "Part checked"],
    corrections && ["edited", counted(corrections, "edit")],
  ];
  return badges
    .filter(Boolean)
    .map(([kind, words]) => element("span", { className: `badge ${kind}` }, words));
}

function fill(image) {
  const place = element("span", { className: "place" }, image.folder);
  links
    .get(image.stem)
    .replaceChildren(
      element("span", { className: "name" }, titleOf(image)),
      element("span", { className: "count" }, image.error ? "" : image.count.toLocaleString("en")),
      element("span", { className: "notes" }, ...badgesOf(image), place),
    );
}

// An image keeps its place while the tab is open, or it would jump away when it is checked.
export async function loadImages() {
  const { folder, images } = await ask("images");
  const known = new Map(page.images.map((image, place) => [image.stem, { image, place }]));
  const placeOf = ({ stem }) => known.get(stem)?.place ?? known.size;
  page.images = images.sort((a, b) => placeOf(a) - placeOf(b));
  page.images = images.map((image) =>
    image.stem === page.image?.stem ? Object.assign(page.image, image) : image,
  );
  $("folder").textContent = folder;
  document.title = `${folder} · mpp review`;
  for (const image of page.images) {
    if (!links.has(image.stem))
      links.set(image.stem, element("a", { href: `#${encodeURIComponent(image.stem)}` }));
    fill(image);
  }
  const listed = page.images.map(({ stem }) => links.get(stem));
  if (listed.some((link, k) => $("list").children[k] !== link) || listed.length < known.size)
    $("list").replaceChildren(...listed);
  tell("images");
}

function showTotal() {
  const sound = page.images.filter((image) => !image.error);
  const total = sound.reduce((sum, image) => sum + image.count, 0);
  $("total").textContent = `${counted(total, "object")} in ${counted(sound.length, "image")}`;
}

function go(image) {
  if (image) links.get(image.stem).click();
}

export function route() {
  const wanted = new URLSearchParams(`stem=${location.hash.slice(1)}`).get("stem");
  const named = page.images.find(({ stem }) => stem === wanted);
  const image = named ?? page.images.find(({ error }) => !error) ?? page.images[0];
  for (const [stem, link] of links) link.ariaCurrent = stem === image.stem ? "page" : null;
  links.get(image.stem).scrollIntoView({ block: "nearest" });
  return open(image);
}

function neighbour(by) {
  const listed = page.images.filter(({ stem }) => !links.get(stem).hidden);
  go(listed[listed.indexOf(page.image) + by]);
}

function plane(number) {
  go(
    page.images.find(
      (i) => i.name === page.image.name && i.folder === page.image.folder && i.plane === number,
    ),
  );
}

$("list").onclick = () => slide();
$("previous").onclick = () => neighbour(-1);
$("next").onclick = () => neighbour(1);
$("plane-down").onclick = () => plane(page.image.plane - 1);
$("plane-up").onclick = () => plane(page.image.plane + 1);
$("plane").oninput = () => plane($("plane").valueAsNumber);
$("filter").oninput = () => {
  for (const link of links.values())
    link.hidden = !link.textContent.toLowerCase().includes($("filter").value.toLowerCase());
};
addEventListener("hashchange", route);
addEventListener("focus", () => page.image && loadImages());
page.addEventListener("images", showTotal);
page.addEventListener("state", () => (fill(page.image), showTotal()));
