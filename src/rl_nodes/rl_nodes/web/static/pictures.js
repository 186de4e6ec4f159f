// Pictures with drawings on them: an action's handles, and a base's goal.
// A place is [x, y]: shares of the picture's width and height, from its top left.

import { paint, svg } from "./dom.js";

const GRAB_PIXELS = 24;

class Picture {
  constructor(element) {
    this.element = element;
    this.overlay = element.querySelector("svg");
    new ResizeObserver(() => this.draw()).observe(element);
  }

  async load(url) {
    const canvas = this.element.querySelector("canvas");
    await paint(canvas, url);
    this.element.style.setProperty("--ratio", canvas.width / canvas.height);
  }

  pixels([x, y]) {
    return [x * this.element.clientWidth, y * this.element.clientHeight];
  }

  placeOf(event) {
    const box = this.element.getBoundingClientRect();
    const shares = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
    return shares.map((share) => Math.min(Math.max(share, 0), 1));
  }
}

// `act(verb, handle, place, prompt)` sends "try" or "move", and resolves to the refusal.
export class ActionPicture extends Picture {
  #action = null;
  #prompt = null; // its id, while the action may be changed
  #drag = null;
  #isTrying = false;
  #wasZoomed = false;
  #act;
  #onChange;

  constructor(element, act, onChange) {
    super(element);
    this.#act = act;
    this.#onChange = onChange;
    element.onpointerdown = (event) => this.#grab(event);
    element.onpointermove = (event) => this.#follow(event);
    element.onpointerup = (event) => this.#drop(event);
    element.onpointercancel = () => this.#end();
    new ResizeObserver(() => this.#centre()).observe(element);
  }

  // While a point is being moved: whether the rig can serve it (undefined until known), and why not.
  get trial() {
    return this.#drag && { refusal: this.#drag.refusal };
  }

  get #points() {
    return this.#action?.sketch?.points ?? [];
  }

  get isEditable() {
    return Boolean(this.#prompt) && this.#points.some((point) => point.moved_by !== "nothing");
  }

  show(action, prompt) {
    if (JSON.stringify([action, prompt]) === JSON.stringify([this.#action, this.#prompt])) return;
    if (prompt !== this.#prompt) this.#drag = null;
    const isAnother = action?.text !== this.#action?.text && !action?.is_changed;
    this.#action = action;
    if (isAnother && action?.sketch?.points.length) this.#centre();
    this.#prompt = prompt;
    this.element.classList.toggle("editable", this.isEditable);
    if (this.isEditable && !this.#wasZoomed && this.#isCrowded) this.toggleZoom();
    this.draw();
  }

  // Whether a point that is only dragged, such as a finger, lies under the ring of another.
  get #isCrowded() {
    const near = (a, b) => Math.hypot(...this.pixels([a.at[0] - b.at[0], a.at[1] - b.at[1]])) < GRAB_PIXELS;
    return this.#points.some((a) => a.moved_by === "drag" && this.#points.some((b) => a !== b && near(a, b)));
  }

  get isZoomed() {
    return this.element.classList.contains("zoomed");
  }

  // Enlarges the picture around the action, or shows all of it again.
  toggleZoom() {
    this.#wasZoomed = true;
    this.element.classList.toggle("zoomed");
  }

  #centre() {
    const points = this.#points;
    const mean = (axis) => (points.length ? points.reduce((sum, point) => sum + point.at[axis], 0) / points.length : 0.5);
    const [x, y] = this.pixels([mean(0), mean(1)]);
    const well = this.element.parentElement;
    well.scrollTo(x - well.clientWidth / 2, y - well.clientHeight / 2);
  }

  #grab(event) {
    if (!this.isEditable || this.#drag || event.button) return;
    const at = this.placeOf(event);
    const [x, y] = this.pixels(at);
    const distance = (point) => Math.hypot(this.pixels(point.at)[0] - x, this.pixels(point.at)[1] - y);
    const takes = (point) => point.moved_by === "click" || (point.moved_by === "drag" && distance(point) < GRAB_PIXELS);
    const [nearest] = this.#points.filter(takes).sort((a, b) => distance(a) - distance(b));
    if (!nearest) return;
    this.element.setPointerCapture(event.pointerId);
    this.#drag = { name: nearest.name, at, pointer: event.pointerId };
    this.#changed();
  }

  #follow(event) {
    if (this.#drag?.pointer !== event.pointerId) return;
    this.#drag.at = this.placeOf(event);
    this.draw();
    this.#try();
  }

  // One question at a time, and then one more if the point has moved meanwhile.
  async #try() {
    const drag = this.#drag;
    if (this.#isTrying || drag?.pointer === undefined) return;
    const { at } = drag;
    this.#isTrying = true;
    drag.refusal = await this.#act("try", drag.name, at, this.#prompt);
    this.#isTrying = false;
    this.#changed();
    if (this.#drag?.at !== at) this.#try();
  }

  async #drop(event) {
    const drag = this.#drag;
    if (drag?.pointer !== event.pointerId) return;
    drag.pointer = undefined;
    drag.at = this.placeOf(event);
    const refusal = await this.#act("move", drag.name, drag.at, this.#prompt);
    // An accepted point stays where it was dropped until its own prompt has come.
    if (refusal && this.#drag === drag) this.#end();
  }

  #end() {
    this.#drag = null;
    this.#changed();
  }

  #changed() {
    this.draw();
    this.#onChange();
  }

  draw() {
    const drag = this.#drag;
    const points = this.#points.map((point) => ({
      ...point,
      pixels: this.pixels(point.name === drag?.name ? drag.at : point.at),
    }));
    const line = points.map((point) => point.pixels.join(",")).join(" ");
    const strokes = [line];
    if (this.#action?.sketch?.is_arrow && points.length > 1) strokes.push(arrowhead(points.at(-2), points.at(-1)));
    this.overlay.classList.toggle("refused", Boolean(drag ? drag.refusal : this.#action?.refusal));
    this.overlay.replaceChildren(
      ...["halo", "ink"].flatMap((kind) => strokes.map((each) => svg("polyline", { class: kind, points: each }))),
      ...points.filter((point) => point.moved_by !== "nothing").map(handle),
    );
  }
}

function arrowhead({ pixels: [fromX, fromY] }, { pixels: [x, y], moved_by }) {
  const heading = Math.atan2(y - fromY, x - fromX);
  const back = (length, turn) => [x - length * Math.cos(heading + turn), y - length * Math.sin(heading + turn)];
  const gap = moved_by === "nothing" ? 0 : 10;
  return [back(gap + 13, 0.4), back(gap, 0), back(gap + 13, -0.4)].join(" ");
}

// Its label goes on the side that is away from the others.
function handle({ name, moved_by, pixels: [x, y] }, _index = 0, all = []) {
  const isLow = all.some((other) => other.pixels[1] < y - 1) && all.every((other) => other.pixels[1] <= y);
  const group = svg("g", { class: "handle", "data-name": name, transform: `translate(${x} ${y})` });
  group.append(svg("circle", { class: "ring", r: moved_by === "click" ? 10 : 6 }));
  if (moved_by === "click") group.append(svg("circle", { class: "spot", r: 2 }), svg("text", { y: isLow ? 27 : -17 }, name));
  return group;
}

// `setGoal(place, pose)` is called for a click, with the pose that the map was drawn for.
export class MapPicture extends Picture {
  #map = null;

  constructor(element, setGoal) {
    super(element);
    element.onclick = (event) => element.classList.contains("editable") && setGoal(this.placeOf(event), this.#map.pose);
  }

  show(map) {
    this.#map = map;
    this.load(map.src);
    this.draw();
  }

  draw() {
    const [x, y] = this.pixels([0.5, 0.5]);
    this.overlay.replaceChildren(svg("path", { class: "base", d: `M${x} ${y - 11}l8 19l-8 -4l-8 4z` }));
    if (this.#map?.goal) {
      // A goal beyond the map waits at its edge, in the right direction.
      const offset = this.#map.goal.map((share) => share - 0.5);
      const shrink = Math.min(0.44 / Math.max(...offset.map(Math.abs)), 1);
      const pixels = this.pixels(offset.map((share) => 0.5 + share * shrink));
      this.overlay.append(handle({ name: `goal, ${(Math.hypot(...offset) * this.#map.metres).toFixed(1)} m`, moved_by: "click", pixels }));
    }
  }
}
