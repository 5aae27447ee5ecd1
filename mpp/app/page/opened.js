// The image that is open: its picture and outlines, and the changes that are sent for it.
import { Outlines } from "./outlines.js";
import { $, Refusal, ask, page, tell, toast, viewer, waiting } from "./shell.js";
import { Tiles } from "./tiles.js";

const POLL_MS = 1500;
const MARGIN = 0.15; // Outlines are fetched so far beyond the view, so that a pan finds them.

export const look = { channel: "", limits: null };
const ownSteps = new Map(); // By stem: those there when this tab first saw its search, and those made here.
let queue = Promise.resolve();
let pending = 0;
let turn = 0; // An answer about the outlines is dropped if a later question has been sent.
let fetched = null;

export async function open(image) {
  const [last, picture] = [page.image, page.picture];
  const sameStack = page.state && last.name === image.name && last.folder === image.folder;
  Object.assign(page, { image, state: null, picture: undefined, previewed: undefined });
  Object.assign(viewer, { backdrop: null, outlines: new Outlines() });
  fetched = null;
  tell("open");
  if (!("count" in image)) return;
  if (!picture?.channels.includes(look.channel)) look.channel = "";
  const state = await waiting("Opening…", ask("state"));
  if (page.image !== image) return;
  viewer.open(state.frame, sameStack ? null : state.start);
  take(state);
  await Promise.all([loadOutlines(), loadPicture(sameStack)]);
  if (sameStack) viewer.emit("settle");
}

export async function loadPicture(keepContrast) {
  const { image } = page;
  const picture = await ask("picture", { channel: look.channel }).catch((error) => {
    if (!look.channel) throw error;
    look.channel = ""; // This image has other channels.
    return ask("picture");
  });
  if (page.image !== image) return;
  page.picture = picture;
  if (!(keepContrast && look.limits)) look.limits = picture?.limits;
  showPicture();
  tell("picture");
}

export function showPicture() {
  if (!page.picture) return;
  const [low, high] = look.limits;
  const query = { stem: page.image.stem, channel: look.channel, low, high };
  viewer.set({
    backdrop: new Tiles(page.picture, page.state.frame.window, query, () => viewer.redraw(), viewer.backdrop),
  });
}

function wider([left, top, right, bottom]) {
  const [dx, dy] = [MARGIN * (right - left), MARGIN * (bottom - top)];
  return [left - dx, top - dy, right + dx, bottom + dy];
}

function showOutlines(objects, view) {
  fetched = objects.dots ? null : view;
  viewer.set({ outlines: new Outlines(objects) });
  $("crowded").hidden = !objects.dots;
}

export async function loadOutlines() {
  const [own, view, { image, after }] = [++turn, wider(viewer.view), page];
  const asked = ask("objects", { view, after });
  const objects = await (after ? waiting("Searching with the new model…", asked) : asked);
  if (own !== turn || page.image !== image) return;
  showOutlines(objects, view);
  page.previewed = after ? objects.count : null;
  tell("state");
}

function take(state) {
  const { count, corrections, checked, partly } = state;
  page.state = state;
  if (ownSteps.get(page.image.stem)?.search !== state.search) {
    ownSteps.set(page.image.stem, Object.assign(new Set(state.steps), { search: state.search }));
  }
  Object.assign(page.image, { count, corrections, checked, partly });
  viewer.set({ regions: new Outlines(state.regions) });
  tell("state");
}

// Changes are sent one after the other, each for the image that was open when it was made.
export function change(action, more = {}) {
  const [{ image }, seen] = [page, viewer.view];
  if (!page.state) return Promise.resolve();
  if (page.after) return Promise.reject(new Refusal("This is a preview. Apply it, or go back to Before."));
  const send = async () => {
    const [own, before] = [ownSteps.get(image.stem), page.image === image ? page.state?.steps : null];
    if (action === "undo") {
      if (!before?.length) throw new Refusal("There is nothing to undo in this image.");
      if (!own.has(before.at(-1)))
        throw new Refusal("The last change was made elsewhere, so it is not undone from here.");
      more = { value: before.at(-1) };
    }
    const [asked, view] = [++turn, wider(viewer.view)];
    const gesture = { action, ...more };
    const { objects, made, ...state } = await ask("edit", {
      stem: image.stem,
      view: seen,
      around: view,
      gesture,
    });
    if (action !== "undo" && made) own.add(state.steps.at(-1));
    if (page.image !== image) return;
    toast("");
    take(state);
    if (asked === turn) showOutlines(objects, view);
    else loadOutlines();
  };
  pending++;
  const sent = queue.then(send).finally(() => pending--);
  queue = sent.catch(() => {});
  return waiting("Working…", sent);
}

// Take up what another tab or program has changed, and learn when a large result has been saved.
export async function poll() {
  const [known, before] = [page.state, turn];
  if (!known || pending || document.hidden) return;
  const state = await ask("state");
  if (page.state !== known || pending) return;
  if (state.failure && !known.failure) toast(state.failure);
  take(state);
  if (state.version !== known.version && before === turn) await loadOutlines();
}

(async function keepPolling() {
  await poll().catch(() => {});
  setTimeout(keepPolling, POLL_MS);
})();

viewer.addEventListener("settle", () => {
  if (!page.state) return;
  const { window } = page.state.frame;
  const view = viewer.view.map((at, k) => (k < 2 ? Math.max : Math.min)(at, window[k]));
  const covered = fetched?.every((side, k) => (k < 2 ? side <= view[k] : side >= view[k]));
  if (!covered && (fetched || viewer.outlines.dots.length)) loadOutlines();
  warmSoon();
});

// The maps for a quick pin are made once the picture is there, one part of the image at a time.
let warming = false;
async function warmSoon() {
  if (warming) return;
  warming = true;
  do await new Promise((done) => setTimeout(done, 250));
  while (page.state && page.picture !== null && !viewer.backdrop?.sharp);
  const [image, view] = [page.image, `${viewer.view}`];
  if (page.state && fetched) await ask("warm").catch(() => {});
  warming = false;
  if (page.image !== image || `${viewer.view}` !== view) warmSoon();
  else tell("warm");
}

viewer.factsOf = async ({ id, box }) => {
  const facts = await ask("facts", { view: box, after: page.after });
  const row = facts.id.indexOf(`${id}`);
  return row < 0 ? [] : Object.entries(facts).map(([label, texts]) => [label, texts[row]]);
};
