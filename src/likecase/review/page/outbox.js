// Sends answers to the server, and knows which of them it does not have yet.
// A case's `answers` are what the page shows, and its `saved` are what the server last had.

export const RETRY_MS = 2000;
const TIMEOUT_MS = 10000;

export class Outbox {
  cases = [];
  link = new URL(".", location.href);
  // Why the last request failed, or "".
  fault = "";
  sending = false;

  constructor(onchange) {
    this.onchange = onchange;
  }

  open(cases) {
    this.cases = cases.map((item) => ({ ...item, saved: { ...item.answers }, clashes: new Set() }));
    return this.cases;
  }

  // An answer clashes if another tab saved a different one. It then waits for the reader's choice.
  get unsaved() {
    return this.cases.flatMap((item) =>
      Object.keys(item.answers)
        .filter((name) => item.answers[name] !== item.saved[name])
        .map((name) => ({ item, name, clashes: item.clashes.has(name) })),
    );
  }

  get done() {
    return !this.sending && !this.unsaved.length;
  }

  // Resolves to the status and text of the reply, or to null without one.
  async send(method, path, body, link = this.link) {
    const headers = { "Content-Type": "application/json" };
    const options = { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(TIMEOUT_MS) };
    try {
      const response = await fetch(new URL(path, link), options);
      return { ok: response.ok, status: response.status, text: await response.text() };
    } catch {
      return null;
    }
  }

  // Saves one answer at a time, so that none can overtake its correction.
  async flush() {
    if (this.sending) return this.onchange();
    this.sending = true;
    for (let next; (next = this.unsaved.find(({ clashes }) => !clashes)); ) await this.save(next);
    this.sending = false;
    this.fault = "";
    this.onchange();
  }

  async save({ item, name }) {
    const change = { [name]: item.answers[name], seen: { [name]: item.saved[name] } };
    let reply;
    this.onchange();
    // Repeats the same change: it may have arrived, and a later one would then clash with it.
    while (!(reply = await this.send("PATCH", `answers/${item.key}`, change))) {
      await this.pause("The server does not answer.");
    }
    if (reply.ok) {
      item.saved[name] = change[name];
      item.clashes.delete(name);
    } else if (reply.status === 409) {
      item.saved[name] = JSON.parse(reply.text)[name];
      item.clashes.add(name);
    } else {
      return this.pause(reply.status === 403 ? "The server was restarted." : reply.text);
    }
    this.fault = "";
  }

  pause(fault) {
    this.fault = fault;
    this.onchange();
    return new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }

  // Switches to a restarted server's link, if it serves this study: no other knows a case's random key.
  async moveTo(typed) {
    const link = typed.trim().replace(/\/?$/, "/");
    const reply = await this.send("GET", `images/${this.cases[0].key}`, undefined, link);
    if (reply?.ok) this.link = link;
    return Boolean(reply?.ok);
  }
}
