// What all parts of the review page use: the server, the viewer, and the image that is open.
import { Viewer } from "./viewer.js";

const TOAST_MS = 6000;

export const $ = (id) => document.getElementById(id);
export const counted = (count, thing) => `${count.toLocaleString("en")} ${thing}${count === 1 ? "" : "s"}`;
export const viewer = new Viewer($("stage"));

// It tells of "images" (the list has changed), "open" (another image) and "state" (its result has).
export const page = Object.assign(new EventTarget(), { images: [], image: null, state: null, after: false });
export const tell = (name) => page.dispatchEvent(new Event(name));

export class Refusal extends Error {}

// The server's answer to a question, by default about the open image.
export async function ask(path, question = {}) {
  const body = JSON.stringify({ stem: page.image?.stem, view: viewer.view, ...question });
  const response = await fetch(path, { method: "POST", body }).catch(() => null);
  const gone = !response || response.status === 403;
  $("offline").hidden = !gone;
  if (gone) throw new Refusal("");
  if (response.ok) return response.json();
  throw new Refusal(
    response.status < 500 ? (await response.json()).error : "mpp has failed. The terminal says how.",
  );
}

let fading = 0;
export function toast(text) {
  Object.assign($("toast"), { textContent: text, hidden: !text });
  clearTimeout(fading);
  fading = setTimeout(() => ($("toast").hidden = true), TOAST_MS);
}

addEventListener("unhandledrejection", (event) => {
  if (!(event.reason instanceof Refusal)) return;
  event.preventDefault();
  toast(event.reason.message);
});

// The outcome of some work, during which the stage says what it waits for.
const waits = new Set();
export async function waiting(words, work) {
  const wait = { words };
  const show = () =>
    Object.assign($("busy"), { hidden: !waits.size, textContent: [...waits].at(-1)?.words ?? "" });
  waits.add(wait);
  show();
  try {
    return await work;
  } finally {
    waits.delete(wait);
    show();
  }
}

// On a phone, the list of images and the panel each slide over the stage.
export function slide(name = "") {
  document.body.dataset.sheet = name;
  for (const button of document.querySelectorAll("[data-sheet-of]")) {
    button.ariaExpanded = button.dataset.sheetOf === name;
  }
}
