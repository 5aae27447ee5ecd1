// The review page: its heading and notices, the display settings, and the keys.
import "./correcting.js";
import { badgesOf, loadImages, route, titleOf } from "./images.js";
import { loadPicture, look, showPicture } from "./opened.js";
import { $, ask, page, slide, viewer } from "./shell.js";
import "./teaching.js";
import { element } from "./viewer.js";

function showHeading() {
  const { image, state, after, previewed } = page;
  const count = after ? previewed : (state?.count ?? image.count);
  const failed = !("count" in image);
  const interval = state?.interval && !after ? `, likely ${state.interval.join(" to ")}` : "";
  $("title").textContent = titleOf(image);
  $("badges").replaceChildren(...badgesOf(image));
  $("count").textContent = $("brief-count").textContent = count?.toLocaleString("en") ?? "–";
  $("count-words").textContent = `object${count === 1 ? "" : "s"}${after ? " with the new model" : interval}`;
  const share = (part) => (count ? ` (${Math.round((100 * part) / count)} %)` : "");
  const classes = Object.entries(after ? {} : (state?.classes ?? {}));
  $("classes").textContent = classes.map(([name, part]) => `${name}: ${part}${share(part)}`).join(" · ");
  $("excluded").hidden = !state?.excluded;
  $("excluded").textContent = after ? "Excluded" : `${state?.excluded} excluded by mpp measure`;
  $("saved").textContent = state?.saved === false ? "Saving…" : "Saved";
  $("saved").hidden = !state?.steps.length;
  $("failure").hidden = !failed;
  $("failure-words").textContent = failed ? image.error : "";
  $("stage").classList.toggle("empty", !state);
  const problem = !failed && (state?.problem ? `Outlines alone. ${state.problem}` : image.error);
  const doubt =
    image.doubtful && !image.checked && "mpp is unsure of this image, so its count may be far off.";
  $("notice").textContent = problem || doubt || "";
  $("planes").hidden = !(image.planes > 1);
  $("plane-words").textContent = `Plane ${image.plane} of ${image.planes}`;
  Object.assign($("plane"), { max: image.planes, value: image.plane });
}
page.addEventListener("open", showHeading);
page.addEventListener("state", showHeading);

function showContrast() {
  for (const [k, name] of ["black", "white"].entries()) {
    $(`${name}-value`).textContent = Number(look.limits[k].toPrecision(4)).toLocaleString("en", {
      maximumSignificantDigits: 4,
    });
  }
}

page.addEventListener("picture", () => {
  $("display-button").disabled = !page.picture;
  if (!page.picture) return;
  const { channels, span } = page.picture;
  const options = channels.map((name) => element("option", { value: name }, name));
  $("channel").replaceChildren(element("option", { value: "" }, "As searched"), ...options);
  $("channel").value = look.channel;
  $("channel").parentNode.hidden = !channels.length;
  const [min, max] = [Math.min(span[0], ...look.limits), Math.max(span[1], ...look.limits)];
  for (const [k, name] of ["black", "white"].entries()) {
    Object.assign($(name), { min, max, step: (max - min) / 200 || 1, value: look.limits[k] });
  }
  showContrast();
});

$("channel").onchange = () => ((look.channel = $("channel").value), loadPicture());
$("auto").onclick = () => loadPicture();
let contrasting = 0;
for (const [k, name] of ["black", "white"].entries()) {
  $(name).oninput = () => {
    look.limits = look.limits.with(k, $(name).valueAsNumber);
    showContrast();
    contrasting ||= setTimeout(() => ((contrasting = 0), showPicture()), 100);
  };
}

$("outlines").onclick = () => {
  viewer.set({ showsOutlines: !viewer.showsOutlines });
  $("outlines").ariaPressed = viewer.showsOutlines;
};
for (const button of document.querySelectorAll("[data-zoom]"))
  button.onclick = () => viewer.takes({ key: button.dataset.zoom });
for (const button of document.querySelectorAll("[data-sheet-of]")) {
  button.onclick = () => slide(button.ariaExpanded === "true" ? "" : button.dataset.sheetOf);
}
$("scrim").onclick = () => slide();
$("help-button").onclick = () => $("help").showModal();
$("finish").onclick = async () => {
  await ask("finish");
  page.state = null;
  $("finished").showModal();
};
$("finished").oncancel = (event) => event.preventDefault();

// A key presses the button that names it.
addEventListener("keydown", (event) => {
  const typing = event.target.matches("input[type=search], select");
  if (event.defaultPrevented || typing || document.querySelector("dialog[open]")) return;
  if (event.key === "Escape" && $("display").matches(":popover-open")) return;
  const command = (event.ctrlKey || event.metaKey) && !event.altKey; // With Alt, it types a bracket.
  const shift = event.shiftKey && /^[a-z]$/i.test(event.key);
  const key = `${command ? "control+" : ""}${shift ? "shift+" : ""}${event.key.toLowerCase()}`;
  const named = [...document.querySelectorAll("[aria-keyshortcuts]")].filter(
    (each) => !each.closest("[hidden]"),
  );
  const button = named.find((each) => each.ariaKeyShortcuts.toLowerCase() === key);
  if (key === "b" && !$("compare").hidden) $(page.after ? "before" : "after").click();
  else if (button) button.click();
  else if (key === "escape") return slide();
  else if (command || !viewer.takes(event)) return;
  event.preventDefault();
});

await loadImages();
await route();
