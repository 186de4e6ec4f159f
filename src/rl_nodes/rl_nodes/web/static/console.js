// Shows the console's state, and sends the operator's commands.

import { cards } from "./cards.js";
import { byId, html, setText, spoken } from "./dom.js";
import { Link } from "./link.js";
import { ActionPicture, MapPicture } from "./pictures.js";

// A new prompt cannot be answered this soon, so the second half of a double click answers nothing.
const LOOK_MS = 700;
const TOAST_MS = 6000;

const link = new Link(render);
const { state } = link;
let shown = { id: "", since: 0, isAnswered: false }; // the prompt
let wasLost = false;
let toastTimer;

function toast(text) {
  setText(byId("toast"), text);
  byId("toast").hidden = !text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").hidden = true), TOAST_MS);
}

async function stop() {
  if (state.run?.has_robot) toast(await link.stop());
}

async function answer(verb) {
  const asked = shown;
  asked.isAnswered = true;
  render();
  const refusal = await link.send({ do: verb, prompt: asked.id });
  asked.isAnswered = !refusal && verb !== "restore";
  toast(refusal);
  render();
}

const camera = new ActionPicture(byId("camera"), async (verb, handle, at, prompt) => {
  const refusal = await link.send({ do: verb, handle, at, prompt });
  if (verb === "move") toast(refusal);
  return refusal;
}, render);
const map = new MapPicture(byId("map"), async (at, pose) => {
  toast(await link.send({ do: "goal", at, pose, prompt: shown.id }));
});

byId("stop").onpointerdown = stop;
byId("stop").onclick = (event) => event.detail || stop(); // by the keyboard
for (const verb of ["enable", "approve", "reject", "restore"]) {
  byId(verb).onclick = (event) => {
    event.currentTarget.blur(); // or a key that is held down would answer the next prompt too
    answer(verb);
  };
}
byId("zoom").onclick = (event) => {
  event.currentTarget.blur();
  camera.toggleZoom();
  render();
};
byId("enlarge").onclick = (event) => {
  event.currentTarget.blur();
  setText(event.currentTarget, byId("panels-card").classList.toggle("large") ? "Smaller" : "Larger");
};
byId("pace").onchange = (event) => link.send({ do: "pace", on: event.target.checked });
addEventListener("keydown", (event) => {
  if (state.run?.has_robot && (event.key === "Escape" || event.key === " ")) {
    event.preventDefault();
    if (!event.repeat) stop();
  }
});
addEventListener("message", (event) => {
  if (event.data === "stop" && event.source === byId("scene").querySelector("iframe")?.contentWindow) stop();
});
document.addEventListener("visibilitychange", () => render());

// Returns the bar's tone, its headline, and the words under that.
function situation() {
  const { run, prompt, action, score, faults, closing } = state;
  if (run?.phase === "ended" && (closing || link.status === "open")) {
    const next = closing ? "The console has closed with it." : "This page will join the next run.";
    if (faults.some((each) => each.level === "fault")) return ["fault", "The run has stopped", `The cause is below. To go on, start the run again. ${next}`];
    if (score?.episodes && score.finished >= score.episodes) return ["done", "The run is complete", next];
    return ["idle", "The run has ended", [...(closing?.causes ?? []), next].join(" ")];
  }
  if (link.status === "lost") {
    const danger = run?.has_robot ? "This page cannot stop the robot now. If it was enabled here, it stops unless the page is back in seconds. " : "";
    const next = closing ? "The console was closed." : "Trying again. A console that was restarted has a new address.";
    return ["fault", "Connection lost", danger + (link.reason || next)];
  }
  if (!run) return ["idle", "Connecting", ""];
  if (run.phase === "waiting") return ["idle", "Waiting for a graph", `This page joins the next one that starts, such as: rl launch cloth_sim${run.namespace === "/" ? "" : ` namespace:=${run.namespace.slice(1)}`}`];
  if (run.phase === "starting") return ["idle", "The graph is starting", "A first start may compile for a minute."];
  if (prompt?.kind === "enable") return ["ask", "Enable the robot?", `${prompt.text} It stops if this page goes away.`];
  if (prompt?.kind === "goal") return ["ask", "Where should the robot go?", "Click on the map. The robot then moves."];
  if (prompt?.kind === "robot_move") return ["ask", "Approve this move?", prompt.text];
  if (prompt?.kind === "action" && action) {
    if (action.refusal) return ["fault", "The rig cannot serve these points", action.refusal];
    return ["ask", `Approve ${action.is_changed ? "your" : "the policy's"} ${spoken(action.primitive)}?`, `${action.text}${state.stands_still ? ". No arm would move." : ""}`];
  }
  if (prompt) return ["ask", "Your turn at the table", prompt.text];
  if (run.has_robot && state.health.some((node) => node.text === "disarmed")) return ["idle", "The robot is disarmed", ""];
  const doing = run.kind === "replay" ? "Replaying" : "Running";
  return ["run", action ? `${doing}: ${spoken(action.primitive)}` : doing, action?.text ?? ""];
}

function renderHeader() {
  const { run = {}, prompt, action, seat } = state;
  const isLive = link.status === "open";
  const [tone, headline, detail] = situation();
  byId("bar").dataset.tone = tone;
  setText(byId("headline"), headline);
  setText(byId("detail"), detail);
  document.title = `${headline} · rl console`;
  document.body.classList.toggle("stale", link.status === "lost" && run.phase !== "ended");
  setText(byId("title"), run.task || "rl console");
  setText(byId("kind"), run.kind ?? "");
  byId("kind").hidden = !run.kind;
  byId("kind").classList.toggle("real", run.kind === "real robot");
  setText(byId("subtitle"), run.policy ? `policy ${run.policy}${run.namespace === "/" ? "" : `, in ${run.namespace}`}` : "");
  const seats = { yours: "You are operating", taken: "Watching: another page is operating", free: "No page is operating" };
  setText(byId("seat"), isLive && run.has_robot ? seats[seat] : "");
  byId("pace").hidden = !(isLive && run.kind === "simulation" && run.phase === "running");
  byId("stop").disabled = !run.has_robot || Boolean(state.closing);
  byId("stop").classList.toggle("offline", !isLive);
  const offline = link.owesStop && !state.closing ? "sent once connected" : "no connection";
  setText(byId("stop-note"), !isLive ? offline : run.has_robot ? "Esc or Space" : "no robot");

  const kind = isLive ? prompt?.kind : undefined;
  const offered = {
    enable: kind === "enable",
    approve: kind && !["enable", "goal"].includes(kind),
    reject: ["action", "robot_move"].includes(kind),
    restore: kind === "action" && (action?.is_changed || action?.refusal),
  };
  const isReady = seat !== "taken" && !shown.isAnswered && !camera.trial && performance.now() - shown.since > LOOK_MS;
  for (const [verb, isOffered] of Object.entries(offered)) {
    byId(verb).hidden = !isOffered;
    byId(verb).disabled = !isReady || (verb === "approve" && Boolean(action?.refusal));
  }
  setText(byId("approve"), offered.reject ? "Approve" : "Done");
}

function renderScene() {
  const { run = {}, prompt } = state;
  const well = byId("scene");
  // viser connects again only while it has the focus, so it is loaded anew with the connection.
  if (link.status === "open" && wasLost) well.querySelector("iframe")?.remove();
  wasLost = link.status === "lost";
  // A tab that is not shown draws nothing, and would only pile the scene's changes up.
  const source = run.has_scene && !document.hidden ? `${state.scene}?darkMode` : null;
  if ((well.querySelector("iframe")?.getAttribute("src") ?? null) !== source && (link.status === "open" || !source)) {
    well.querySelector("iframe")?.remove();
    if (source) well.append(html("iframe", { src: source, title: "The 3D view", sandbox: "allow-scripts" }));
  }
  well.querySelector("iframe")?.contentWindow.postMessage({ isHurried: run.kind === "simulation" && !run.paced }, "*");
  setText(well.querySelector(".empty"), run.task && !run.has_scene ? "This task has no scene in 3D." : "Waiting for the scene.");
  const hasGhost = !run.takes_goals && ["enable", "action", "robot_move"].includes(prompt?.kind);
  const ghost = state.stands_still ? "no arm would move" : "the blue ghost plays what would happen";
  setText(byId("scene-note"), hasGhost ? ghost : run.has_scene ? "dots are what the camera last saw" : "");
}

function renderPictures() {
  const { run = {}, prompt, action, seat } = state;
  const mayAct = link.status === "open" && seat !== "taken";
  byId("camera").hidden = !state.camera;
  byId("zoom").hidden = !state.camera || Boolean(state.map);
  byId("enlarge").hidden = !state.panels?.length;
  const waits = run.has_scene || !run.task;
  setText(byId("camera-card").querySelector(".empty"), state.camera ? "" : waits ? "Waiting for the first picture." : "This task has no camera.");
  setText(byId("camera-note"), state.camera?.name ?? "");
  camera.show(action, mayAct && prompt?.kind === "action" && !shown.isAnswered ? shown.id : null);
  setText(byId("zoom"), camera.isZoomed ? "Whole picture" : "Zoom in");

  const refusal = camera.trial ? camera.trial.refusal : action?.refusal;
  let verdict = ["dim", camera.isEditable ? "Click on the picture, or drag a point, to choose another." : ""];
  if (refusal) verdict = ["bad", refusal];
  else if (camera.trial && refusal === undefined) verdict = ["dim", "Asking the rig…"];
  else if (camera.trial || (camera.isEditable && action.is_changed)) verdict = ["good", "The rig can serve these points."];
  byId("verdict").className = verdict[0];
  setText(byId("verdict"), verdict[1]);

  const takesGoal = mayAct && run.takes_goals && run.has_robot && (!prompt || prompt.kind === "goal");
  byId("map-card").hidden = !state.map;
  byId("map").classList.toggle("editable", Boolean(takesGoal));
  setText(byId("map-note"), `squares of 1 m${takesGoal ? "; a click sets the goal" : ""}`);
}

function render(changed = []) {
  const id = state.prompt?.id ?? "";
  if (id !== shown.id) shown = { id, since: performance.now(), isAnswered: false };
  for (const name of changed) cards[name]?.(state[name]);
  if (changed.includes("run")) byId("pace").firstElementChild.checked = state.run.paced;
  if (changed.includes("camera") && state.camera) camera.load(state.camera.src);
  if (changed.includes("map") && state.map) map.show(state.map);
  renderPictures();
  renderScene();
  renderHeader();
}
