// The address says all that is shown: #view?field=value&clip=id. Each view's form mirrors it.

const VIEWS = {
  scores: showScores,
  compare: showComparison,
  clips: showClips,
  words: showWords,
  tables: ({ table: name }) => all("#tables article").forEach((each) => (each.hidden = Boolean(name) && each.dataset.table !== name)),
  training: ({ only }) => all(".overlaid [data-experiment]").forEach((each) => each.classList.toggle("dimmed", Boolean(only) && each.dataset.experiment !== only)),
  setup: showSettings,
};
const TYPING_PAUSE = 120; // ms

const dialog = one("dialog");
const sections = all("main > section");
const fieldsOf = (section) => all("form [name]", section);
const defaultOf = (field) => (field.options ? (one("[selected]", field) ?? field.options[0]).value : "");
let shown = { listed: [] };

/** The shown view's link, with `changes`. It always names A and B, whose defaults depend on the scores. */
function linkHere(changes = {}) {
  const values = fieldsOf(shown.section).map((field) => [field.name, changes[field.name] ?? field.value, field]);
  const said = values.filter(([name, value, field]) => ["a", "b"].includes(name) || String(value) !== defaultOf(field));
  return link(shown.section.id, [...said.map(([name, value]) => [name, value]), ...(changes.clip ? [["clip", changes.clip]] : [])]);
}

const linkToClip = (clip) => linkHere({ clip: clip.id });

function route() {
  const [, name, query] = location.hash.match(/^#?([^?]*)\??(.*)$/);
  const asked = new URLSearchParams(query);
  const section = sections.find(({ id }) => id === name) ?? sections[0];
  const moved = shown.section && (section !== shown.section || (asked.get("page") ?? "") !== (shown.state.page ?? ""));
  for (const field of fieldsOf(section)) {
    const value = asked.get(field.name) ?? defaultOf(field);
    const known = !field.options || [...field.options].some((option) => option.value === value);
    if (!known) toast(`This report has no “${value}”`);
    if (field.value !== value) field.value = known ? value : defaultOf(field);
  }
  const state = Object.fromEntries(fieldsOf(section).map((field) => [field.name, field.value]));
  if (section !== shown.section || JSON.stringify(state) !== JSON.stringify(shown.state)) {
    shown = { section, state };
    for (const each of sections) each.classList.toggle("shown", each === section);
    markTabs();
    shown.listed = VIEWS[section.id]?.(state) || [];
  }
  openClip(asked.get("clip"));
  return moved;
}

/** A pair that was chosen in one view goes along to the others. */
function markTabs() {
  const { section, state } = shown;
  for (const tab of all("nav a")) {
    const view = tab.hash.slice(1).split("?")[0];
    tab.ariaCurrent = view === section.id ? "page" : null;
    if (state.b && ["compare", "clips", "words"].includes(view)) tab.href = link(view, { a: state.a, b: state.b });
  }
}

function openClip(id) {
  shown.clip = clips.find((clip) => clip.id === id);
  if (id !== null && !shown.clip) toast(`This report has no clip “${id}”`);
  if (!shown.clip) {
    fill("clip");
    return dialog.close();
  }
  showClip(shown.clip, shown.state);
  for (const button of all("[data-step]")) button.hidden = !shown.listed.includes(shown.clip);
  if (!dialog.open) {
    dialog.showModal();
    one("[data-close]").focus();
  }
  dialog.scrollTop = 0;
}

function go(address, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", address);
  if (!route()) return;
  const top = one("header").offsetHeight;
  if (scrollY > top) scrollTo(0, top);
}

function step(by) {
  const { listed, clip } = shown;
  if (listed.includes(clip)) go(linkToClip(listed.at((listed.indexOf(clip) + by) % listed.length)), { replace: true });
}

let typingTimer;
addEventListener("input", ({ target }) => {
  clearTimeout(typingTimer);
  const apply = () => go(linkHere({ page: "" }), { replace: !target.options });
  if (target.options) apply();
  else typingTimer = setTimeout(apply, TYPING_PAUSE);
});
addEventListener("submit", (event) => event.preventDefault());
addEventListener("popstate", route);
addEventListener("click", (event) => {
  const target = event.target.closest("a, button");
  if (target?.matches('a[href^="#"]') && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    go(target.hash);
    // The link that had the focus may be gone, and the keyboard would start again from the top.
    if (!target.checkVisibility() && !dialog.open) (one(".clips a", shown.section) ?? one("nav [aria-current]")).focus({ preventScroll: true });
  }
  if (target?.matches("[data-swap]")) go(linkHere({ a: shown.state.b, b: shown.state.a }));
  if (target?.matches("[data-step]")) step(Number(target.dataset.step));
  if (target?.matches("[data-close]")) dialog.close();
  if (target?.matches(".export button")) copyTable(target);
});
dialog.onclose = () => shown.clip && !dialog.open && go(linkHere(), { replace: true });
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select, video")) return;
  const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (dialog.open && by && !event.target.closest(".scroll")) step(by);
  if (event.key === "/" && !dialog.open) {
    event.preventDefault();
    if (shown.section.id !== "clips") go("#clips");
    one("[name=q]").focus();
  }
});
one("#theme").onclick = () => {
  const { style } = document.documentElement;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
};

all("table.sortable").forEach(makeSortable);
route();
