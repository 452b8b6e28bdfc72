// One clip in full: its footage, its references, and what every run said of it.

const storedFor = (clip, kind) =>
  all(`template[data-${kind}]`).find((template) => template.dataset.clip === clip.id)?.content.cloneNode(true);

function taggedCaption(clip, run, marks) {
  const [caption, planned] = [run.captions[clip.index], run.tags[clip.index]];
  if (!planned) return element("p.caption", element("span", marked(caption, marks, clip)));
  const [words, tags] = [(run.words[clip.index] ?? caption).split(" "), planned.split(" ")];
  const pairs = Array.from({ length: Math.max(words.length, tags.length) }, (_, place) => [
    element("span", marked(words[place] ?? "·", marks, clip)),
    tags[place] && element("span.tag", { "data-tag": tags[place] }, tags[place]),
  ]);
  return element("p.caption", pairs.map((pair) => element("span.word", pair)));
}

function answers(clip, state, terms) {
  const metrics = clipMetrics.filter(({ key, main }) => main || key === state.metric);
  const sideOf = (name) => (name === state.a ? "a" : name === state.b ? "b" : "");
  const rows = [...new Set([...present([state.a, state.b]).map(experimentNamed), ...experiments])].flatMap(({ name, runs }) =>
    runs.map((run) => {
      const caption = run.captions[clip.index];
      const marks = marksIn(terms, sideOf(name));
      return element(
        `tr.${sideOf(name)}`,
        rowHead(element("span.name", name), runs.length > 1 && element("small", `seed ${run.seed}`)),
        element("td.text", caption === null ? "skipped" : taggedCaption(clip, run, marks)),
        metrics.map(({ key }) => element("td", figure(scoreOf(run, key, clip)))),
      );
    }),
  );
  const made = table("answers", ["Experiment", "Caption", ...metrics.map(({ name }) => name)], rows);
  one("th:nth-child(2)", made).className = "text";
  makeSortable(one("table", made));
  return made;
}

function showClip(clip, state) {
  const terms = parseQuery(state.q ?? "");
  const references = clip.references.map((text) => element("li", marked(text, marksIn(terms, "ref"))));
  const frames = element("div", storedFor(clip, "strips"));
  one("#clip-id").textContent = clip.id;
  fill(
    "clip",
    element(
      "div.watched",
      player(clip, () => frames.hasChildNodes() || frames.append(stills(clip))),
      element("div", element("h4", counted(references.length, "reference")), element("div.references", { tabindex: 0 }, element("ul", references))),
    ),
    frames,
    answers(clip, state, terms),
    element("p.key", UNSUPPORTED_NOTE),
    storedFor(clip, "pictures"),
  );
}
