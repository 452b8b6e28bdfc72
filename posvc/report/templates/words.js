// What an experiment says across the clips: what it invents, what it misses, what it repeats.

const LISTED_WORDS = 15;
const FAVOURED_WORDS = 4; // of each side

const saidOf = (run, clip) => [...new Set(wordsOf(run.captions[clip.index]))];
const captioned = (run) => clips.filter((clip) => run.captions[clip.index] !== null);

/** Each of `rows` is a text, its link, and its figures, of which the first gets a bar. */
function tallies(title, about, headings, rows) {
  const line = ([text, href, ...figures]) =>
    element(
      "tr",
      rowHead(element("a", { href }, text)),
      figures.map((value) => element("td", count(value))),
      element("td", bar(figures[0] / rows[0][2])),
    );
  const listed = rows.slice(0, LISTED_WORDS).map(line);
  return card(title, element("p.hint", about), listed.length ? table("tallies", [...headings, ""], listed) : "None.");
}

function showWords(state) {
  const run = runsOf(state).a;
  const scored = captioned(run);
  const search = (q) => link("clips", { ...state, q });
  const over = (wordsFor) => tally(scored.flatMap(wordsFor));
  const said = new Map(over((clip) => saidOf(run, clip)));
  const invented = over((clip) => saidOf(run, clip).filter((word) => !referenceWords(clip).has(word)));
  const written = over((clip) => [...referenceWords(clip).keys()]);
  const missed = written.filter(([word]) => !said.has(word));
  const repeated = over((clip) => [run.captions[clip.index]]);
  fill(
    "words",
    element(
      "div.columns",
      tallies(
        "Said, and in no reference",
        "Words that no reference of the clip has in that form: invented, or put another way. Out of the clips of which it was said.",
        ["Word", "Clips", "Out of"],
        invented.map(([word, times]) => [word, search(`a:"${word}" -ref:"${word}"`), times, said.get(word)]),
      ),
      tallies(
        "Never said",
        `The references use ${counted(written.length, "word")}, and ${run.name} uses ${count(said.size)}. These are the commonest that it lacks.`,
        ["Word", "Clips"],
        missed.map(([word, times]) => [word, search(`ref:"${word}"`), times]),
      ),
      tallies(
        "Commonest captions",
        `${counted(repeated.length, "distinct caption")} for ${counted(scored.length, "clip")}.`,
        ["Caption", "Clips"],
        repeated.filter(([, times]) => times > 1).map(([text, times]) => [text, search(`a:"^${wordsOf(text).join(" ")}$"`), times]),
      ),
    ),
  );
}

function favouredWords(state, runs) {
  const shared = captioned(runs.a).filter((clip) => runs.b.captions[clip.index] !== null);
  const [a, b] = [runs.a, runs.b].map((run) => new Map(tally(shared.flatMap((clip) => saidOf(run, clip)))));
  const rows = [["a", a, b], ["b", b, a]].flatMap(([side, own, other]) => {
    // The gap over its standard error, so that "a" and "the" do not lead every list.
    const lead = (word) => (own.get(word) - (other.get(word) ?? 0)) / Math.sqrt(own.get(word) + (other.get(word) ?? 0));
    return falling([...own.keys()].filter((word) => lead(word) > 0), lead).slice(0, FAVOURED_WORDS).map((word) =>
      element(
        `tr.${side}`,
        rowHead(element("a.name", { href: link("clips", { ...state, q: `${side}:"${word}"` }) }, word)),
        [a, b].map((counts) => element(counts === own ? "td.clear" : "td.quiet", count(counts.get(word) ?? 0))),
      ),
    );
  });
  const headings = ["Clips with the word", element("span.name.a", runs.a.name), element("span.name.b", runs.b.name)];
  return card("Words that set them apart", rows.length ? table("wrapped", headings, rows) : "They use each word as often.");
}
