// Two experiments side by side.

const DISPUTED_CLIPS = 3;
const BINS_A_SIDE = 12;

const isClear = (gap) => gap.p !== null && gap.p < 0.05;
const leader = (gap) => (isClear(gap) ? (gap.value > 0 ? "a" : "b") : "");

function verdict(a, b, metric) {
  const { cells, clips: shared } = paired(a, b);
  const [gap, name] = [cells[metric], metricName(metric)];
  if (!gap) return element("p", `${a.name} and ${b.name} have no clips on which both were given ${name}.`);
  const [first, second] = [element("span.name.a", a.name), element("span.name.b", b.name)];
  const claim = isClear(gap)
    ? [first, ` is ${gap.value > 0 ? "above" : "below"} `, second, ` in ${name}`]
    : ["These clips show no clear difference in ", name, " between ", first, " and ", second];
  const evidence = gap.details.length ? `95% interval ${gap.details.join(", ")}, ` : "Not tested, ";
  return element(
    `div.verdict.${leader(gap)}`,
    element("b", gap.headline),
    element("div", element("h2", claim), element("p.quiet", `${evidence}paired on ${counted(shared, "clip")}`)),
  );
}

/** Each row has its own scale, with zero in the middle. */
function forest(gap) {
  if (gap.low === null) return [];
  const reach = Math.max(...[gap.low, gap.high, gap.value].map(Math.abs)) || 1;
  const at = (value) => 50 + (45 * value) / reach;
  return [
    element("i.zero"),
    element("i", { style: `left:${at(gap.low)}%;right:${100 - at(gap.high)}%` }),
    element("i.point", { style: `left:${at(gap.value)}%` }),
  ];
}

function differences(a, b, chosen) {
  const { cells } = paired(a, b);
  const rows = data.metrics.filter(({ key }) => cells[key]).map(({ key, name }) =>
    element(
      `tr.${leader(cells[key])}.${key === chosen ? "chosen" : ""}`,
      rowHead(element("a.plain", { href: linkHere({ metric: key }) }, name)),
      element(`td.${isClear(cells[key]) ? "clear.name" : ""}`, cells[key].headline),
      [0, 1].map((place) => element("td", cells[key].details[place])),
      [a, b].map((side) => element("td", side.cells[key].headline)),
      element("td.forest", forest(cells[key])),
    ),
  );
  const names = [element("span.name.a", a.name), element("span.name.b", b.name)];
  const made = table("differences", ["Metric", "A − B", "95% interval", "p", ...names, ""], rows);
  one("thead th:last-child", made).className = "forest";
  return made;
}

function spread(state, runs) {
  const gaps = present(clips.map((clip) => gapOf(runs.a, runs.b, state.metric, clip)));
  const reach = gaps.reduce((most, gap) => Math.max(most, Math.abs(gap)), 0);
  const bins = Array(2 * BINS_A_SIDE).fill(0);
  for (const gap of gaps.filter(Boolean)) {
    const out = Math.ceil((Math.abs(gap) / reach) * BINS_A_SIDE);
    bins[gap > 0 ? BINS_A_SIDE + out - 1 : BINS_A_SIDE - out]++;
  }
  const edge = (place) => figure(((place - BINS_A_SIDE) * reach) / BINS_A_SIDE);
  const column = (size, place) =>
    element(`i.${place < BINS_A_SIDE ? "b" : "a"}`, {
      style: `height:${(100 * size) / Math.max(...bins)}%`,
      title: `${counted(size, "clip")} from ${edge(place)} to ${edge(place + 1)}`,
    });
  const groups = [
    ["b", -1, `${runs.b.name} higher`, "behind"],
    ["tie", 0, "tied", "gallery"],
    ["a", 1, `${runs.a.name} higher`, "ahead"],
  ].map(([where, sign, text, sort]) => ({ where, text, sort, size: gaps.filter((gap) => Math.sign(gap) === sign).length }));
  const opener = ({ where, text, sort, size }) =>
    element(`a.${where}`, { href: link("clips", { ...state, where, sort }) }, element("b", count(size)), ` ${text}`);
  return card(
    `Clip by clip, in ${metricName(state.metric)}`,
    element("div.shares", groups.map(({ where, size }) => element(`i.${where}`, { style: `flex:${size}` }))),
    element("p.tally", groups.map(opener)),
    reach > 0 && [
      element("div.histogram", bins.map(column)),
      element("p.axis", [edge(0), "0", `+${edge(bins.length)}`].map((text) => element("span", text))),
      element("p.hint", `A − B on each clip that is not tied. The tallest bar has ${counted(Math.max(...bins), "clip")}.`),
    ],
  );
}

function disputed(state, runs, where, sort) {
  const found = findClips({ ...state, where, sort }, [], runs);
  const shown = found.slice(0, DISPUTED_CLIPS);
  const made = card(
    ["Where ", element(`span.name.${where}`, runs[where].name), " is furthest above"],
    clipList(shown, () => [runs.a, runs.b], state.metric),
    element("a", { href: link("clips", { ...state, where, sort }) }, `All ${counted(found.length, "clip")} →`),
  );
  return { shown, made: shown.length > 0 && made };
}

function showComparison(state) {
  const [a, b] = [state.a, state.b].map(experimentNamed);
  if (a === b) return fill("comparison", element("p.card", "Choose two different experiments."));
  // A metric of the whole split, such as the number of distinct captions, has no value for a clip.
  const byClip = { ...state, metric: clipMetrics.some(({ key }) => key === state.metric) ? state.metric : "CIDEr" };
  const runs = runsOf(state);
  const lists = [disputed(byClip, runs, "a", "ahead"), disputed(byClip, runs, "b", "behind")];
  fill(
    "comparison",
    element("article.card", verdict(a, b, state.metric), differences(a, b, state.metric), notes(data.test_notes)),
    element("div.columns", spread(byClip, runs), favouredWords(byClip, runs)),
    element("div.columns", lists.map(({ made }) => made)),
    !a.baseline && !b.baseline && differingSettings([a, b]),
  );
  return lists.flatMap(({ shown }) => shown);
}
