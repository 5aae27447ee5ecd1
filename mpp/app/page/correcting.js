// The tools, the stepping through doubts, the slider, and the marking of what is checked.
import { change } from "./opened.js";
import { Outlines } from "./outlines.js";
import { $, ask, page, slide, toast, viewer, waiting } from "./shell.js";

const STROKED = ["draw", "split", "join"];
const LEAST_REACH = 10; // Of the slider, in objects.
const factsOf = viewer.factsOf;
let tool = "look";

function choose(button) {
  tool = button.dataset.tool;
  for (const each of document.querySelectorAll("button[data-tool]")) each.ariaPressed = each === button;
  $("hint").textContent = button.dataset.hint;
  $("stage").dataset.tool = tool;
  viewer.factsOf = tool === "look" ? factsOf : async () => []; // The numbers would hide the work.
  viewer.setStroke([]);
}

for (const button of document.querySelectorAll("button[data-tool]")) {
  button.onclick = () => (choose(button), viewer.canvas.focus());
}
choose(document.querySelector("[data-tool=look]"));

viewer.strokes = ({ shiftKey }) => STROKED.includes(tool) || (tool === "remove" && shiftKey);
viewer.addEventListener("stroke", ({ detail }) => change(tool, detail));
viewer.addEventListener("tap", ({ detail: { point, reach, secondary } }) => {
  if (secondary || tool === "remove") change("remove", { points: [point], value: reach });
  else if (tool === "add") change("add", { points: [point] });
});
$("undo").onclick = () => (endTour(), change("undo"));

const corners = (box) => ({ points: [box.slice(0, 2), box.slice(2)] });
$("check-view").onclick = () => change("check", corners(viewer.view));
$("check-image").onclick = () => change("check", corners(page.state.frame.window));

let tour = null;

async function startTour(missed) {
  const { image } = page;
  slide();
  const found = await waiting("Looking for doubts…", ask("doubtful", { missed }));
  if (page.image !== image) return;
  const { objects } = new Outlines(found);
  if (!objects.length)
    return toast(missed ? "mpp suspects no other object here." : "You have decided on every object.");
  tour = { missed, objects, centres: found.centres, at: -1, home: tour?.home ?? viewer.view };
  step(1);
  viewer.canvas.focus();
}

function step(by) {
  if (!tour) return;
  tour.at = Math.max(tour.at + by, 0);
  const object = tour.objects[tour.at];
  if (!object) return (endTour(true), toast("That was the last one."));
  viewer.visit(object);
  $("tour-place").textContent =
    `${tour.missed ? "Perhaps missed" : "Least sure"} · ${tour.at + 1} of ${tour.objects.length}`;
  $("tour").hidden = false;
}

function endTour(goHome) {
  if (tour && goHome) viewer.fit(tour.home);
  tour = null;
  $("tour").hidden = true;
  viewer.set({ spotlight: null });
}

const decide = (answer) => (change(answer, { points: [tour.centres[tour.at]] }), step(1));
$("unsure").onclick = () => (tour?.missed === false ? step(1) : startTour(false));
$("missed").onclick = () => (tour?.missed ? step(1) : startTour(true));
$("yes").onclick = () => decide("yes");
$("no").onclick = () => decide("no");
$("skip").onclick = () => step(1);
$("tour-end").onclick = () => endTour(true);
page.addEventListener("open", () => endTour());

// While the slider is dragged, only its latest value is sent.
let sliding = false;
$("slider").oninput = async () => {
  if (sliding) return;
  sliding = true;
  try {
    for (let sent; sent !== $("slider").valueAsNumber;) {
      await change("adjust", { value: (sent = $("slider").valueAsNumber) });
    }
  } finally {
    sliding = false;
    if (!$("slider").matches(":active")) showSlider();
  }
};
$("slider").onchange = () => sliding || showSlider();

function showSlider() {
  if (!page.state) return;
  const { adjustment, adjustable } = page.state;
  const words = adjustment ? `${Math.abs(adjustment)} ${adjustment > 0 ? "more" : "fewer"}` : "as found";
  $("adjustment").textContent = $("slider").ariaValueText =
    words + (page.state.large ? ", in this view" : "");
  if (sliding || $("slider").matches(":active")) return;
  const reach = Math.max(LEAST_REACH, Math.ceil(adjustable / 2), Math.abs(adjustment));
  Object.assign($("slider"), { min: -reach, max: reach, value: adjustment });
}

function enable() {
  const { state, after } = page;
  for (const control of document.querySelectorAll("[data-edits]")) control.disabled = !state || after;
  if (!state || after) return endTour();
  $("undo").disabled = !state.steps.length;
  $("check-view").disabled = $("check-image").disabled = state.checked;
  for (const name of STROKED) document.querySelector(`button[data-tool=${name}]`).disabled = state.merged;
  showSlider();
}
page.addEventListener("open", enable);
page.addEventListener("state", enable);
