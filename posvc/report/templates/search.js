// Finding clips: the search box's language, the filters and the orders.

const TERM = /(-?)(?:(a|b|ref|id):)?(?:["“]([^"”]*)["”]?|(\S+))/g;
const [LETTER, NO_LETTER] = ["[\\p{L}\\p{N}]", "[^\\p{L}\\p{N}]"];

function parseQuery(query) {
  const terms = [...query.matchAll(TERM)].map(([whole, minus, place, phrase, start]) => {
    // Some of MSVD's ids start with a hyphen.
    const isId = minus && start && /[\d_A-Z]/.test(start) && clips.some(({ id }) => id.startsWith(whole));
    const text = isId ? whole : (phrase ?? start);
    const words = wordsOf(text).join(`${NO_LETTER}+`);
    const before = phrase?.startsWith("^") ? `^${NO_LETTER}*` : `(?<!${LETTER})`;
    const after = phrase?.endsWith("$") ? `${NO_LETTER}*$` : phrase === undefined ? "" : `(?!${LETTER})`;
    const pattern = new RegExp(words ? before + words + after : text.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"), "iu");
    return { text, pattern, place: isId ? "id" : place, wanted: isId || !minus, exact: phrase !== undefined };
  });
  return terms.filter(({ text }) => text.trim());
}

function holds(clip, term, runs) {
  const has = (text) => text != null && term.pattern.test(text);
  const said = (run) => has(run.captions[clip.index]);
  const inId = () => (term.exact ? clip.id === term.text : clip.id.toLowerCase().includes(term.text.toLowerCase()));
  switch (term.place) {
    case "a": return said(runs.a);
    case "b": return said(runs.b);
    case "ref": return clip.references.some(has);
    case "id": return inId();
  }
  // The baseline says the same of every clip, and a plain word inside an id is there by chance.
  const named = /\d/.test(term.text) ? inId() : has(clip.id);
  return named || runs.every.some((run) => !run.baseline && said(run)) || clip.references.some(has);
}

/** The patterns to mark in the text of one place: a side, "ref", or "" for other captions. */
const marksIn = (terms, place) =>
  terms.filter((term) => term.wanted && [undefined, place].includes(term.place)).map((term) => term.pattern);

function findClips(state, terms, runs) {
  const score = (clip) => scoreOf(runs.a, state.metric, clip);
  const gap = (clip) => gapOf(runs.a, runs.b, state.metric, clip);
  const said = (clip) => [runs.a, runs.b].map((run) => run.captions[clip.index]);
  const mean = (clip) => {
    const scores = present(runs.every.map((run) => !run.baseline && scoreOf(run, state.metric, clip)));
    return scores.length ? scores.reduce((sum, value) => sum + value) / scores.length : null;
  };
  const where = {
    any: () => true,
    a: (clip) => gap(clip) > 0,
    b: (clip) => gap(clip) < 0,
    tie: (clip) => gap(clip) === 0,
    differ: (clip) => !said(clip).includes(null) && new Set(said(clip)).size === 2,
    same: (clip) => !said(clip).includes(null) && new Set(said(clip)).size === 1,
  }[state.where];
  const within = (clip) =>
    (!state.min || (score(clip) ?? NaN) >= state.min) && (!state.max || (score(clip) ?? NaN) <= state.max);
  const found = clips.filter(
    (clip) => where(clip) && within(clip) && terms.every((term) => holds(clip, term, runs) === term.wanted),
  );
  if (state.sort === "id") return found.sort((x, y) => byName(x.id, y.id));
  const negated = (valueOf) => (clip) => valueOf(clip) && -valueOf(clip);
  const order = {
    gallery: (clip) => (clip.id === state.q.trim() ? 1 : 0),
    best: score,
    worst: negated(score),
    ahead: gap,
    behind: negated(gap),
    apart: (clip) => gap(clip) && Math.abs(gap(clip)),
    easy: mean,
    hard: negated(mean),
  };
  return falling(found, order[state.sort]);
}
