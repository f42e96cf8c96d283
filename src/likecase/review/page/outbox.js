// Sends answers to the server, and knows which of them it does not have yet.
// A case's `answers` are what the page shows, and its `saved` are what the server last had. Its `given` names the
// answers that the reader gave here and the server has not confirmed, and its `events` count what can make a reply
// out of date while it is on its way.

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
    this.cases = cases.map((item) => (
      { ...item, saved: { ...item.answers }, given: new Set(), clashes: new Set(), events: 0 }));
    return this.cases;
  }

  // An answer that looks unchanged is sent too, since another tab may have changed it.
  give(item, name, value) {
    item.answers[name] = value;
    item.given.add(name);
    if (value === item.saved[name]) item.clashes.delete(name);
    item.events++;
    this.flush();
  }

  // An answer clashes if another tab saved a different one. It then waits for the reader's choice.
  get unsaved() {
    return this.cases.flatMap((item) =>
      Object.keys(item.answers)
        .filter((name) => item.given.has(name) || item.clashes.has(name))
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
    const ready = () => this.unsaved.find(({ clashes }) => !clashes);
    for (let next; (next = ready()); ) {
      await this.save(next);
      // "Saved" speaks for every answer on show, not only for this one.
      if (!ready()) await this.compare(next.item);
    }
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
    item.events++;
    if (reply.ok) {
      item.saved[name] = change[name];
      if (item.answers[name] === change[name]) item.given.delete(name);
    } else if (reply.status === 409) {
      item.saved[name] = JSON.parse(reply.text)[name];
      if (item.answers[name] !== item.saved[name]) item.clashes.add(name);
    } else {
      return this.pause(reply.status === 403 ? "The server was restarted." : reply.text);
    }
    this.fault = "";
  }

  // Finds the answers that another tab has changed. With `adopt`, for a reader who has only just come to the case, they
  // replace this tab's. Otherwise they clash, or a reader who is typing would overwrite them unseen.
  async compare(item, adopt = false) {
    const asked = ++item.events;
    const reply = await this.send("GET", `answers/${item.key}`);
    if (!reply?.ok || asked !== item.events) return;
    for (const [name, value] of Object.entries(JSON.parse(reply.text))) {
      if (item.given.has(name)) continue;
      if (adopt) item.answers[name] = value;
      // A blank claims nothing, and an answer given in its place will clash when it is sent.
      else if (item.answers[name] === null) continue;
      item.saved[name] = value;
      if (item.answers[name] === value) item.clashes.delete(name);
      else item.clashes.add(name);
    }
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
