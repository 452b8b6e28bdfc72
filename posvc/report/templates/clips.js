// Lists of clips, and the view that searches them.

const CLIPS_A_PAGE = 20;
const UNSUPPORTED_NOTE = "A dotted word is in none of the clip's references, in that form.";

/** `text` with what was searched for marked and, given its clip, the words that no reference has. */
function marked(text, patterns, clip) {
  const spans = patterns.flatMap((pattern) =>
    [...text.matchAll(new RegExp(pattern, "giu"))].map((hit) => [hit.index, hit.index + hit[0].length]),
  );
  return [...text.matchAll(/([\p{L}\p{N}]+)|[^\p{L}\p{N}]+/gu)].map(({ 0: piece, 1: word, index }) => {
    const lacking = word && clip && !referenceWords(clip).has(word.toLowerCase());
    const shown = lacking ? element("span.unsupported", piece) : piece;
    return spans.some(([start, end]) => start < index + piece.length && index < end) ? element("mark", shown) : shown;
  });
}

/** `top` is the score that fills a bar. */
function clipRow(clip, runs, metric, top, terms) {
  const lines = runs.map((run) => {
    const [caption, score] = [run.captions[clip.index], scoreOf(run, metric, clip)];
    return element(
      `p.line.${run.side}`,
      element("span.name", run.name, run.otherSeed && element("small", ` seed ${run.seed}`)),
      caption === null ? element("span.quiet", "skipped") : element("span", marked(caption, marksIn(terms, run.side), clip)),
      element("span.score", figure(score), element("span", bar(score / top))),
    );
  });
  const marks = marksIn(terms, "ref");
  const reference = clip.references.find((text) => marks.some((mark) => mark.test(text))) ?? clip.references[0];
  const video = footage(clip);
  return element(
    "li",
    { onpointerenter: () => play(video), onpointerleave: () => video.pause() },
    video,
    element(
      "div",
      element("h4", element("a", { href: linkToClip(clip), "data-clip": clip.id }, clip.id)),
      lines,
      element("p.line.quiet", element("span", "a reference"), element("span", marked(reference ?? "", marks))),
    ),
  );
}

function clipList(listed, runsFor, metric, terms = []) {
  const scores = listed.flatMap((clip) => runsFor(clip).map((run) => scoreOf(run, metric, clip)));
  const top = Math.max(...scores) || 1;
  return element("ol.clips", listed.map((clip) => clipRow(clip, runsFor(clip), metric, top, terms)));
}

/** Like every view that lists clips, it returns them, for stepping from one to the next. */
function showClips(state) {
  const [runs, terms] = [runsOf(state), parseQuery(state.q)];
  const found = findClips(state, terms, runs);
  const pages = Math.ceil(found.length / CLIPS_A_PAGE);
  const page = Math.max(1, Math.min(parseInt(state.page) || 1, pages));
  const matches = (run, clip) => marksIn(terms, "").some((mark) => mark.test(run.captions[clip.index] ?? ""));
  const runsFor = (clip) =>
    runs.every.filter((run) => run.side || (!run.baseline && (state.show === "all" || matches(run, clip))));
  const turn = (to, text) => to >= 1 && to <= pages && element("a", { href: linkHere({ page: to }) }, text);
  fill(
    "count",
    element("b", `${count(found.length)} of ${counted(clips.length, "clip")}`),
    found.length ? `, with each one's ${metricName(state.metric)}. ${UNSUPPORTED_NOTE} ` : ". ",
    element("a", { href: "#clips" }, "Clear the search"),
  );
  fill(
    "clips",
    clipList(found.slice((page - 1) * CLIPS_A_PAGE, page * CLIPS_A_PAGE), runsFor, state.metric, terms),
    pages > 1 && element("p.buttons.pages", turn(page - 1, "← Previous"), element("span.chip", `Page ${page} of ${pages}`), turn(page + 1, "Next →")),
  );
  return found;
}
