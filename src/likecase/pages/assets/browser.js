// An experiment's views and its list of cases. The address holds the view, the filters and the open case.

const { listing } = data;
const PER_PAGE = 25;
const searchable = listing.ids.map((id, row) => `${id} ${listing.references[row]}`.toLowerCase());
const rowOf = new Map(listing.ids.map((id, row) => [id, row]));
const byId = (id) => document.getElementById(id);
const named = (bits) => listing.observations.filter((_, bit) => bits & (1 << bit));
const wrong = (system, row) => named(system.findings[row] ^ listing.findings[row]).filter((name) => name !== "No Finding");

// Each is a label, the system's column that it needs, and a function of the system and the row.
const ORDERS = {
  id: ["Case id", "overlap", (_, row) => row],
  worst: ["Worst word overlap", "overlap", (system, row) => system.overlap[row]],
  best: ["Best word overlap", "overlap", (system, row) => -system.overlap[row]],
  wrong: ["Most findings wrong", "findings", (system, row) => -wrong(system, row).length],
  unsupported: ["Most unsupported", "flagged", (system, row) => -system.flagged[row]],
  unsure: ["Least confident", "confidence", (system, row) => system.confidence[row] ?? Infinity],
  risky: ["Highest miss risk", "missRisk", (system, row) => -(system.missRisk[row] ?? 1)],
};
const SUBSETS = {
  all: ["All cases", "overlap", () => true],
  unsupported: ["With unsupported sentences", "flagged", (system, row) => system.flagged[row]],
  faulty: ["With faults in the text", "faulty", (system, row) => system.faulty[row]],
  disagree: ["Similar cases disagree", "disagree", (system, row) => system.disagree[row]],
  unlike: ["Unlike the archive", "unlike", (system, row) => system.unlike[row]],
  ...(listing.mapped.includes(1) && { mapped: ["With heat maps", "overlap", (_, row) => listing.mapped[row]] }),
};
const PLACES = {
  reference: ["In the reference", "findings", (system, row) => listing.findings[row]],
  missed: ["Missed by the draft", "findings", (system, row) => listing.findings[row] & ~system.findings[row]],
  added: ["Added by the draft", "findings", (system, row) => system.findings[row] & ~listing.findings[row]],
};

const asked = () => new URLSearchParams(location.hash.split("?")[1]);
let opening = null;
// What the address names and this page lacks.
let unknown = [];

function address(changes) {
  const query = asked();
  for (const [name, value] of Object.entries(changes)) value ? query.set(name, value) : query.delete(name);
  return `#cases?${query}`;
}

function change(changes) {
  history.replaceState(null, "", address(changes));
  route();
}

// The id of the case on show, which the address lacks until one is chosen. A phone shows the list in its place.
function openId() {
  return asked().get("case") ?? (byId("opened").offsetParent && byId("opened").dataset.id);
}

const controls = {};
for (const [name, label] of Object.entries(
  { system: "System", order: "Sort by", only: "Show", finding: "Finding", place: "Where", text: "Search" })) {
  const oninput = () => change({ [name]: controls[name].value, page: "", case: name === "system" ? openId() : "" });
  const kind = name === "text" ? ["input", { type: "search", placeholder: "Case id or reference" }] : ["select", {}];
  controls[name] = make(kind[0], { ...kind[1], name, oninput });
  byId("filters").append(make("label", {}, label, controls[name]));
}

// Fills a menu, and returns the choice in the address, or the fallback where that is not on offer.
function choose(name, options, fallback = options[0]?.[0]) {
  const chosen = options.some(([value]) => value === asked().get(name)) ? asked().get(name) : fallback;
  controls[name].replaceChildren(...options.map(([value, label]) => new Option(label, value, false, value === chosen)));
  controls[name].parentElement.hidden = options.length < 2;
  return chosen;
}

function chooseFrom(name, table, system) {
  const offered = Object.entries(table).filter(([, [, column]]) => system[column]);
  return table[choose(name, offered.map(([value, [label]]) => [value, label]))]?.[2];
}

function filtered() {
  const { systems } = listing;
  const several = systems.some(({ protocol }) => protocol !== systems[0].protocol);
  const names = systems.map(({ system, protocol }) => (several ? `${system} (${protocol})` : system));
  const last = names[systems.findLastIndex(({ protocol }) => protocol === systems[0].protocol)];
  const system = systems[names.indexOf(choose("system", names.map((name) => [name, name]), last))];
  if (asked().has("system") && !names.includes(asked().get("system"))) {
    unknown.push(`This experiment has no system “${asked().get("system")}”.`);
  }
  const [order, only, place] = [["order", ORDERS], ["only", SUBSETS], ["place", PLACES]].map(
    ([name, table]) => chooseFrom(name, table, system));
  const bit = listing.observations.indexOf(choose("finding", [["", "Any"], ...listing.observations.map((name) => [name, name])]));
  controls.place.disabled = bit < 0;
  controls.text.value = asked().get("text") ?? "";
  const text = controls.text.value.trim().toLowerCase();
  const rows = [...searchable.keys()].filter(
    (row) => only(system, row) && (bit < 0 || place(system, row) & (1 << bit)) && searchable[row].includes(text));
  const keys = new Map(rows.map((row) => [row, order(system, row)]));
  return { system, rows: rows.sort((one, other) => keys.get(one) - keys.get(other)) };
}

function listItem(system, row, current) {
  const flagged = system.flagged?.[row];
  const errors = system.findings ? wrong(system, row).length : 0;
  return make("li", {}, make("a", { href: address({ case: listing.ids[row] }), ariaCurrent: current },
    make("strong.id", {}, listing.ids[row]),
    make("span.excerpt", {}, listing.references[row].slice(0, 200)),
    make("span.tags", {},
      make("span.tag", {}, `overlap ${system.overlap[row].toFixed(2)}`),
      errors && make("span.tag.warn", {}, `${errors} finding${errors > 1 ? "s" : ""} wrong`),
      flagged && make("span.tag.bad", {}, `${flagged} unsupported`),
      listing.mapped[row] && make("span.tag.maps", {}, "heat maps"))));
}

async function openCase(row, system) {
  const request = JSON.stringify([row, system.system, system.protocol]);
  if (request === opening) return;
  opening = request;
  if (row === undefined) return byId("opened").replaceChildren();
  const view = await loadItem("cases", row, data.casesPerPart).then((item) => {
    const drafts = item.drafts.filter(({ protocol }) => protocol === system.protocol);
    drafts.sort((one, other) => (other.system === system.system) - (one.system === system.system));
    return caseView(item, drafts);
  }, (error) => make("p.card", { role: "alert" }, error.message));
  if (request !== opening) return;
  byId("opened").replaceChildren(make("button.button.back", { onclick: () => change({ case: "" }) }, "← All cases"), view);
  if (byId("opened").getBoundingClientRect().top < 0) scrollTo(0, 0);
}

function showCases() {
  unknown = [];
  const { system, rows } = filtered();
  const id = asked().get("case");
  const chosen = rowOf.get(id);
  const wanted = parseInt(asked().get("page")) || Math.floor(rows.indexOf(chosen) / PER_PAGE);
  const lastPage = Math.max(0, Math.ceil(rows.length / PER_PAGE) - 1);
  const page = Math.min(lastPage, Math.max(0, wanted));
  const shown = rows.slice(page * PER_PAGE, (page + 1) * PER_PAGE);
  const open = id ? chosen : shown[0];
  if (id && chosen === undefined) unknown.push(`This experiment has no scored case “${id}”.`);
  byId("unknown").replaceChildren(...unknown.map((line) => make("p", {}, line)));
  byId("unknown").hidden = !unknown.length;
  byId("opened").dataset.id = listing.ids[open] ?? "";
  const turn = (ariaLabel, sign, to) => make("button.button",
    { ariaLabel, disabled: to < 0 || to > lastPage, onclick: () => change({ page: to, case: "" }) }, sign);
  const range = `${page * PER_PAGE + 1}–${page * PER_PAGE + shown.length} of ${rows.length.toLocaleString("en")}`;
  const [list, focused] = [byId("rows"), document.activeElement];
  const samePage = list.dataset.rows === String(shown);
  list.dataset.rows = shown;
  list.replaceChildren(...shown.map((row) => listItem(system, row, row === open)));
  if (!samePage) list.scrollTop = 0;
  byId("pager").replaceChildren(
    make("span.quiet", { role: "status" }, rows.length ? range : "No case matches."),
    turn("Previous page", "‹", page - 1),
    turn("Next page", "›", page + 1));
  // Whatever had the keyboard was just replaced.
  if (!focused.isConnected) {
    const twin = focused.ariaLabel ? `[aria-label="${focused.ariaLabel}"]` : "#rows [aria-current=true]";
    document.querySelector(twin)?.focus({ preventScroll: true });
  }
  document.body.classList.toggle("reading", chosen !== undefined);
  openCase(open, system);
}

function route() {
  const views = [...document.querySelectorAll("[data-view]")];
  const current = views.find((view) => `#${view.dataset.view}` === location.hash.split("?")[0]) ?? views[0];
  views.forEach((view) => (view.hidden = view !== current));
  // Every view's address keeps the filters and the open case, for the way back.
  document.querySelectorAll("nav a").forEach((link) => {
    const view = link.hash.split("?")[0];
    link.ariaCurrent = view === `#${current.dataset.view}`;
    link.href = `${view}?${asked()}`.replace(/\?$/, "");
  });
  if (current.dataset.view === "cases") showCases();
}

// A section's title spans its table, so it needs a box of its own to stay in view as the table scrolls.
document.querySelectorAll("th[scope=rowgroup]").forEach((title) => title.append(make("span", {}, ...title.childNodes)));
addEventListener("hashchange", route);
route();
