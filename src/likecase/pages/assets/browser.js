// An experiment's views and its list of cases. The address holds the view, the filters and the open case.

const { listing } = data;
const PER_PAGE = 25;
const searchable = listing.ids.map((id, row) => `${id} ${listing.references[row]}`.toLowerCase());
const rowOf = new Map(listing.ids.map((id, row) => [id, row]));
const byId = (id) => document.getElementById(id);
const named = (bits) => listing.observations.filter((_, bit) => bits & (1 << bit));
const several = listing.systems.some(({ protocol }) => protocol !== listing.systems[0].protocol);
const titles = listing.systems.map(({ system, protocol }) => (several ? `${system} (${protocol})` : system));

const ERRORS = {
  missed: (system, row) => listing.findings[row] & ~system.findings[row],
  added: (system, row) => system.findings[row] & ~listing.findings[row],
  side: (system, row) => system.wrongSide[row],
};
function errors(system, row) {
  const [missed, added, side] = Object.values(ERRORS).map(
    (bits) => named(bits(system, row)).filter((name) => name !== "No Finding"));
  return { Missed: missed, Added: added, "Wrong side": side };
}
const wrong = (system, row) => Object.values(errors(system, row)).flat();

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
// These orders are on offer beside a second system, which is their third argument.
const LEADS = {
  ahead: ["A's lead in word overlap", "overlap", (a, row, b) => b.overlap[row] - a.overlap[row]],
  behind: ["B's lead in word overlap", "overlap", (a, row, b) => a.overlap[row] - b.overlap[row]],
  fewer: ["A's lead in findings", "findings", (a, row, b) => wrong(a, row).length - wrong(b, row).length],
  more: ["B's lead in findings", "findings", (a, row, b) => wrong(b, row).length - wrong(a, row).length],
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
  missed: ["Missed by the draft", "findings", ERRORS.missed],
  added: ["Added by the draft", "findings", ERRORS.added],
  side: ["On the wrong side", "findings", ERRORS.side],
};

const asked = () => new URLSearchParams(location.hash.split("?")[1]);
let opening = null;
// What the address names and this page lacks: a message for each of its keys.
let unknown = new Map();
// The case that a phone shows in place of the list, and how far down the window its row was.
let left = null;

function address(changes) {
  const query = asked();
  for (const name of unknown.keys()) query.delete(name);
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

const LABELS = {
  system: "System", versus: "Compare with", order: "Sort by", only: "Show", finding: "Finding", place: "Where", text: "Search",
};
const controls = {};
for (const [name, label] of Object.entries(LABELS)) {
  const oninput = () => {
    const { value } = controls[name];
    // To choose the second system as the first is to swap them.
    const swap = name === "system" && value === controls.versus.value && { versus: controls.system.dataset.chosen };
    change({ [name]: value, ...swap, page: "", case: name === "system" || name === "versus" ? openId() : "" });
  };
  const kind = name === "text" ? ["input", { type: "search", placeholder: "Case id or reference" }] : ["select", {}];
  controls[name] = make(kind[0], { ...kind[1], name, oninput });
  byId("filters").append(make("label", {}, label, controls[name]));
}

// Fills a menu, and returns the choice in the address, or the fallback where that is not on offer.
function choose(name, options, fallback = options[0]?.[0]) {
  const wanted = asked().get(name);
  const chosen = options.some(([value]) => value === wanted) ? wanted : fallback;
  if (wanted && wanted !== chosen) {
    unknown.set(name, name === "system" ? `This experiment has no system “${wanted}”.`
      : `“${LABELS[name]}” has no choice “${wanted}” here, so it is ignored.`);
  }
  controls[name].replaceChildren(...options.map(([value, label]) => new Option(label, value, false, value === chosen)));
  controls[name].parentElement.hidden = options.length < 2;
  return (controls[name].dataset.chosen = chosen);
}

function chooseFrom(name, table, system) {
  const offered = Object.entries(table).filter(([, [, column]]) => system[column]);
  return table[choose(name, offered.map(([value, [label]]) => [value, label]))]?.[2];
}

const CONTROL = /\+(shuffled|blank)\b/;

function filtered() {
  const { systems } = listing;
  const options = titles.map((title) => [title, title]);
  const first = choose("system", options, titles[systems.findLastIndex(
    ({ protocol }, place) => protocol === systems[0].protocol && !CONTROL.test(titles[place]))]);
  const second = choose("versus", [["", "No other"], ...options.filter(([title]) => title !== first)]);
  const [system, versus] = [first, second].map((title) => systems[titles.indexOf(title)]);
  const [order, only, place] = [["order", { ...ORDERS, ...(versus && LEADS) }], ["only", SUBSETS], ["place", PLACES]].map(
    ([name, table]) => chooseFrom(name, table, system));
  // An order by the lead lapses with the second system, which is no mistake in the address.
  if (!versus && asked().get("order") in LEADS) unknown.delete("order");
  const bit = listing.observations.indexOf(choose("finding", [["", "Any"], ...listing.observations.map((name) => [name, name])]));
  controls.place.disabled = bit < 0;
  controls.text.value = asked().get("text") ?? "";
  const text = controls.text.value.trim().toLowerCase();
  const rows = [...searchable.keys()].filter(
    (row) => only(system, row) && (bit < 0 || place(system, row) & (1 << bit)) && searchable[row].includes(text));
  const keys = new Map(rows.map((row) => [row, order(system, row, versus)]));
  return { system, versus, rows: rows.sort((one, other) => keys.get(one) - keys.get(other)) };
}

function tags(system, row, letter) {
  const flagged = system.flagged?.[row];
  const count = system.findings ? wrong(system, row).length : 0;
  return make("span.tags", {},
    letter && make("span.letter", {}, letter),
    make("span.tag", {}, `overlap ${system.overlap[row].toFixed(2)}`),
    count && make("span.tag.warn", {}, `${count} finding${count > 1 ? "s" : ""} wrong`),
    flagged && !letter && make("span.tag.bad", {}, `${flagged} unsupported`),
    listing.mapped[row] && !letter && make("span.tag.maps", {}, "heat maps"));
}

function listItem(row, current, system, versus) {
  const id = listing.ids[row];
  const onclick = () => (left = { id, top: link.getBoundingClientRect().top });
  const link = make("a", { href: address({ case: id }), ariaCurrent: current, tabIndex: -1, onclick },
    make("strong.id", {}, id),
    make("span.excerpt", {}, listing.references[row].slice(0, 200)),
    versus ? [tags(system, row, "A"), tags(versus, row, "B")] : tags(system, row));
  return make("li", {}, link);
}

function showTally(rows, a, b) {
  byId("tally").hidden = !b;
  if (!b) return;
  const count = (order) => rows.filter((row) => LEADS[order][2](a, row, b) < 0).length.toLocaleString("en");
  const name = (letter, system) => [make("span.letter", {}, letter), ` ${titles[listing.systems.indexOf(system)]} `];
  byId("tally").replaceChildren(...name("A", a), "against ", ...name("B", b),
    `· Of the cases listed, A has more word overlap in ${count("ahead")} and B in ${count("behind")}.`,
    a.findings ? ` A has fewer findings wrong in ${count("fewer")} and B in ${count("more")}.` : "");
}

// A case's drafts under the chosen system's protocol, the chosen ones first. They come in the order of the systems.
function draftsOf(item, row, system, versus) {
  const others = listing.systems.filter(({ protocol }) => protocol === system.protocol);
  return [...new Set([system, versus ?? system, ...others])].map((one, place) => ({
    ...item.drafts[listing.systems.indexOf(one)],
    ...(one.protocol !== system.protocol && { title: titles[listing.systems.indexOf(one)] }),
    letter: versus && "AB"[place],
    overlap: one.overlap[row],
    errors: one.findings && errors(one, row),
  }));
}

async function openCase(row, system, versus) {
  const request = String([row, listing.systems.indexOf(system), listing.systems.indexOf(versus)]);
  if (request === opening) return;
  opening = request;
  if (row === undefined) return byId("opened").replaceChildren();
  const view = await loadItem("cases", row, data.casesPerPart).then(
    (item) => caseView(item, draftsOf(item, row, system, versus)),
    (error) => make("p.card", { role: "alert" }, error.message));
  if (request !== opening) return;
  const onclick = () => change({ case: "", page: Number(byId("rows").dataset.page) });
  byId("opened").replaceChildren(make("button.button.back", { onclick }, "← All cases"), view);
  if (byId("opened").getBoundingClientRect().top < 0) scrollTo(0, 0);
}

// A phone shows either the list or a case. Coming back to the list, the case's row is where it was.
function keepPlace(id) {
  if (!byId("rows").offsetParent) {
    if (left?.id !== id) left = { id, top: innerHeight / 3 };
    if (!byId("filters").contains(document.activeElement)) scrollTo(0, 0);
    return;
  }
  const link = left && [...byId("rows").querySelectorAll("a")].find((one) => one.firstChild.textContent === left.id);
  if (link && !byId("opened").offsetParent) {
    scrollBy(0, link.getBoundingClientRect().top - left.top);
    link.focus({ preventScroll: true });
  }
  left = null;
}

function showCases() {
  unknown = new Map([...asked().keys()]
    .filter((name) => !["case", "page", ...Object.keys(LABELS)].includes(name))
    .map((name) => [name, `There is no filter “${name}”, so it is ignored. There are: ${Object.keys(LABELS).join(", ")}.`]));
  const { system, versus, rows } = filtered();
  const id = asked().get("case");
  const chosen = rowOf.get(id);
  const wanted = parseInt(asked().get("page")) || Math.floor(rows.indexOf(chosen) / PER_PAGE);
  const lastPage = Math.max(0, Math.ceil(rows.length / PER_PAGE) - 1);
  const page = Math.min(lastPage, Math.max(0, wanted));
  const shown = rows.slice(page * PER_PAGE, (page + 1) * PER_PAGE);
  const open = id ? chosen : shown[0];
  if (id && chosen === undefined) unknown.set("case", `This experiment has no scored case “${id}”.`);
  byId("unknown").replaceChildren(...[...unknown.values()].map((line) => make("p", {}, line)));
  byId("unknown").hidden = !unknown.size;
  showTally(rows, system, versus);
  byId("opened").dataset.id = listing.ids[open] ?? "";
  const turn = (ariaLabel, sign, to) => make("button.button",
    { ariaLabel, disabled: to < 0 || to > lastPage, onclick: () => change({ page: to, case: "" }) }, sign);
  const range = `${page * PER_PAGE + 1}–${page * PER_PAGE + shown.length} of ${rows.length.toLocaleString("en")}`;
  const [list, focused] = [byId("rows"), document.activeElement];
  const samePage = list.dataset.rows === String(shown);
  Object.assign(list.dataset, { rows: shown, page });
  list.replaceChildren(...shown.map((row) => listItem(row, row === open, system, versus)));
  (list.querySelector("[aria-current=true]") ?? list.querySelector("a"))?.setAttribute("tabindex", 0);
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
  keepPlace(id);
  openCase(open, system, versus);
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
// The list is one stop for Tab, and the arrow keys move within it.
byId("rows").addEventListener("focusin", ({ target }) =>
  byId("rows").querySelectorAll("a").forEach((link) => (link.tabIndex = link === target ? 0 : -1)));
byId("rows").onkeydown = (event) => {
  const links = [...byId("rows").querySelectorAll("a")];
  const place = links.indexOf(event.target);
  const next = links[{ ArrowDown: place + 1, ArrowUp: place - 1, Home: 0, End: links.length - 1 }[event.key]];
  if (!next || event.altKey) return;
  event.preventDefault();
  next.focus();
};
// The browser would restore the list's place before the list is back.
history.scrollRestoration = "manual";
addEventListener("hashchange", route);
route();
