// Settings, as what differs between experiments.

const MOST_SIDE_BY_SIDE = 4;

/** Each setting, with the value that each experiment gives it: undefined where it has no such thing. */
function settingsOf(chosen) {
  const maps = chosen.map(({ settings }) => new Map(settings));
  const keys = [...new Set(maps.flatMap((map) => [...map.keys()]))];
  const groups = [...new Set(keys.map((key) => key.split(".")[0]))];
  return falling(keys, (key) => -groups.indexOf(key.split(".")[0])).map((key) => {
    const values = maps.map((map) => map.get(key));
    return { key, values, ranked: tally(values.filter((value) => value !== undefined)) };
  });
}

function sideBySide(chosen, differing) {
  const rows = differing.map(({ key, values }) => element("tr", rowHead(key), values.map((value) => element("td", value))));
  return table("settings", ["Setting", ...chosen.map(({ name }) => name)], rows);
}

/** The commonest value of each setting, then where each experiment departs from those. */
function departing(chosen, differing) {
  const row = (name, settings, valueOf) => {
    const chips = settings.map((setting) => element("span", `${setting.key} `, element("b", valueOf(setting))));
    return element("tr", rowHead(name), element("td", element("p.chips", chips.length ? chips : "the commonest values")));
  };
  const commonest = ({ ranked }) => ranked[0][0];
  const rows = chosen.map(({ name }, place) => {
    const own = differing.filter((setting) => ![undefined, commonest(setting)].includes(setting.values[place]));
    return row(name, own, ({ values }) => values[place]);
  });
  return table("departing", ["Experiment", "Settings"], [row(element("i", "Commonest"), differing, commonest), rows]);
}

function differingSettings(chosen) {
  const differing = settingsOf(chosen).filter(({ ranked }) => ranked.length > 1);
  const layOut = chosen.length <= MOST_SIDE_BY_SIDE ? sideBySide : departing;
  const about = "A setting is listed where two experiments both have it, with different values.";
  return card("Settings that differ", differing.length ? layOut(chosen, differing) : "None.", notes([about]));
}

function showSettings() {
  const chosen = experiments.filter(({ baseline }) => !baseline);
  const byOwners = new Map();
  for (const { key, values, ranked } of settingsOf(chosen).filter(({ ranked }) => ranked.length === 1)) {
    const owners = chosen.filter((_, place) => values[place] !== undefined).map(({ name }) => name);
    const title = owners.length === chosen.length ? "Every experiment" : owners.join(", ");
    byOwners.set(title, [...(byOwners.get(title) ?? []), element("div", element("dt", key), element("dd", ranked[0][0]))]);
  }
  const groups = [...byOwners].map(([title, pairs]) => element("div.explained", element("h4", title), element("dl.pairs", pairs)));
  fill(
    "settings",
    chosen.length > 1 && differingSettings(chosen),
    element("details.card", { open: chosen.length === 1 }, element("summary", "Settings that do not differ"), groups),
  );
}
