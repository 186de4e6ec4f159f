// The page's connection to the console. A command is sent at once or never, unless it is a stop.

const SILENT_MS = 2500;
const RETRY_MS = 500;

export class Link {
  state = {};
  status = "connecting"; // then "open" or "lost"
  reason = ""; // that the console gave for closing
  owesStop = false; // until the console has answered one
  #socket;
  #page;
  #timer;
  #replies = new Map();
  #count = 0;
  #onChange;

  // `onChange` gets the names of the sections of `state` that have changed.
  constructor(onChange) {
    this.#onChange = onChange;
    // The name is stored only while the page reloads, so that a copied tab is another page.
    const takeName = () => {
      this.#page = sessionStorage.getItem("page") ?? "";
      sessionStorage.removeItem("page");
    };
    takeName();
    addEventListener("pageshow", (event) => event.persisted && takeName());
    addEventListener("pagehide", () => sessionStorage.setItem("page", this.#page));
    this.#connect();
  }

  // Resolves to the refusal, which is empty if the command was carried out.
  send(command) {
    if (this.#socket.readyState !== WebSocket.OPEN) {
      return Promise.resolve("The page has no connection, so nothing was sent.");
    }
    const id = ++this.#count;
    this.#socket.send(JSON.stringify({ ...command, id, tick: this.state.tick }));
    return new Promise((resolve) => this.#replies.set(id, resolve));
  }

  // A robot goes on through a short loss of the connection, so a stop is sent again after one.
  async stop() {
    this.owesStop = true;
    const refusal = await this.send({ do: "stop" });
    if (this.#socket.readyState === WebSocket.OPEN) this.owesStop = false;
    this.#onChange([]);
    return this.owesStop ? "The stop has not been confirmed. If the robot moves, stop it by hand." : refusal;
  }

  #connect() {
    const address = new URL("/socket", location.href.replace(/^http/, "ws"));
    address.searchParams.set("token", new URLSearchParams(location.search).get("token"));
    address.searchParams.set("page", this.#page);
    this.#socket = new WebSocket(address);
    this.#socket.onmessage = (event) => this.#receive(JSON.parse(event.data));
    this.#socket.onclose = (event) => this.#lose(event.reason);
    this.#expect(4 * SILENT_MS);
  }

  #expect(milliseconds) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#lose(""), milliseconds);
  }

  #receive(message) {
    if ("reply" in message) {
      this.#replies.get(message.reply)?.(message.error);
      this.#replies.delete(message.reply);
      return;
    }
    this.#expect(SILENT_MS);
    if (this.status === "lost" && this.owesStop) this.stop();
    this.status = "open";
    this.#page = message.page;
    Object.assign(this.state, message);
    this.#onChange(Object.keys(message));
    // Only now, so that a page that cannot show the state counts as gone.
    this.#socket.send(JSON.stringify({ do: "seen", tick: message.tick }));
  }

  #lose(reason) {
    this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
    this.status = "lost";
    this.reason = reason;
    for (const resolve of this.#replies.values()) resolve("The connection was lost before an answer came.");
    this.#replies.clear();
    this.#onChange([]);
    clearTimeout(this.#timer);
    if (!this.state.closing) this.#timer = setTimeout(() => this.#connect(), RETRY_MS);
  }
}
