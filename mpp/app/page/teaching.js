// Learn, compare, apply and save.
import { loadImages } from "./images.js";
import { loadOutlines, poll } from "./opened.js";
import { $, ask, counted, page, slide, tell, toast } from "./shell.js";

const POLL_MS = 400;
const AT_WORK = { learning: "Learning from your corrections…", applying: "Searching all images again…" };
let status = { phase: "idle" };
let following = 0;

async function follow(step) {
  const was = status.phase;
  status = await ask(`teaching/${step}`);
  clearTimeout(following);
  if (status.phase in AT_WORK) following = setTimeout(() => follow("status"), POLL_MS);
  show();
  if (was === status.phase || !(was in AT_WORK)) return;
  if (was === "applying") await Promise.all([loadImages(), poll()]);
  else if (comparable() && page.state && !page.state.large && !status.error) compare(true);
  $("teach").scrollIntoView({ block: "nearest" });
}

const comparable = () => status.phase === "learned" && status.improved;

function show() {
  const { phase, share, before, after, improved, error, problems = [] } = status;
  const [working, done] = [phase in AT_WORK, phase === "learned" || phase === "applied"];
  const sum = (key) => page.images.reduce((total, image) => total + (image[key] ?? 0), 0);
  const checked = sum("checked") + sum("partly");
  const taught = sum("corrections") + checked > 0;
  $("lessons").textContent = taught
    ? `From ${counted(sum("corrections"), "edit")}${checked ? ` and ${counted(checked, "checked image")}.` : ". A checked view would help."}`
    : "Correct and check an image first. mpp then learns what your objects look like.";
  Object.assign($("learn"), {
    hidden: working,
    disabled: !taught,
    textContent: done ? "Learn again" : "Learn",
  });
  $("learn").classList.toggle("primary", !comparable());
  $("advice").textContent = status.advice ?? "";
  $("work").hidden = !working;
  $("work-words").textContent = AT_WORK[phase] ?? "";
  $("progress").value = share ?? 0;
  $("trouble").textContent = error || (phase === "applied" ? problems.slice(0, 3).join(" ") : "");
  $("outcome").hidden = !done;
  $("compare").hidden = !comparable();
  if (page.after && !comparable()) compare(false);
  if (!done) return;
  for (const [name, score] of Object.entries({ before, after })) {
    $(`errors-${name}`).textContent = score.errors.toLocaleString("en");
    $(`f1-${name}`).textContent = `F1 ${score.f1.toFixed(2)}`;
  }
  $("outcome").classList.toggle("improved", improved);
  $("verdict").textContent = !improved
    ? "No clear gain, so the model stays as it was. Check more, and learn again."
    : phase === "applied"
      ? `Applied to ${counted(status.applied, "image")}. Every edit was kept.`
      : "Tried on labels that it did not learn from.";
  $("summary").textContent = status.summary;
  $("model-file").textContent = improved ? `Saved as ${status.model}` : "";
  $("apply").hidden = !comparable();
  $("apply").textContent =
    `Apply to ${counted(page.images.filter((image) => "count" in image).length, "image")}`;
  $("save-model").hidden = !improved;
}

async function compare(after) {
  page.after = after;
  [$("before").ariaPressed, $("after").ariaPressed] = [!after, after];
  tell("state");
  if (!page.state) return;
  try {
    await loadOutlines();
  } catch (error) {
    if (!after) throw error;
    toast(error.message);
    compare(false);
  }
}

$("learn").onclick = () => follow("learn");
$("apply").onclick = () => follow("apply");
$("cancel").onclick = () => follow("cancel");
$("before").onclick = () => (slide(), compare(false));
$("after").onclick = () => (slide(), compare(true));
page.addEventListener("images", show);
page.addEventListener("state", show);
follow("status");
