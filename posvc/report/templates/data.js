// What explorer.py stored. A run's lists have an entry for each clip, or null where it was skipped.

const packed = new Blob([bytesOf(one("#data").textContent)]).stream();
const data = await new Response(packed.pipeThrough(new DecompressionStream("gzip"))).json();
const { clips, experiments } = data;
clips.forEach((clip, index) => (clip.index = index));

const experimentNamed = (name) => experiments.find((each) => each.name === name);
const metricName = (key) => data.metrics.find((metric) => metric.key === key).name;
const clipMetrics = data.metrics.filter((metric) => metric.per_clip);

/** `a` minus `b`, as the tables' bootstrap gives it. */
const paired = (a, b) => a.minus[experiments.indexOf(b)];

/** Each experiment's run of one seed, or its first if it has no such seed: A's, B's, the rest. */
function runsOf(state) {
  const [a, b] = [state.a, state.b ?? state.a].map(experimentNamed);
  const runs = [...new Set([a, b, ...experiments])].map((experiment) => {
    const run = experiment.runs.find(({ seed }) => seed === Number(state.seed)) ?? experiment.runs[0];
    const side = experiment === a ? "a" : experiment === b ? "b" : "";
    const { name, baseline } = experiment;
    return { ...run, name, baseline, side, otherSeed: !baseline && run.seed !== Number(state.seed) };
  });
  return { a: runs[0], b: runs[a === b ? 0 : 1], every: runs };
}

const scoreOf = (run, metric, clip) => run.scores[metric]?.[clip.index] ?? null;

function gapOf(a, b, metric, clip) {
  const scores = [scoreOf(a, metric, clip), scoreOf(b, metric, clip)];
  return scores.includes(null) ? null : scores[0] - scores[1];
}

const WORD = /[\p{L}\p{N}]+/gu;
const wordsOf = (text) => text?.toLowerCase().match(WORD) ?? [];

/** For each word, how many of the clip's references have it. */
function referenceWords(clip) {
  if (!clip.words) {
    clip.words = new Map();
    for (const reference of clip.references) {
      for (const word of new Set(wordsOf(reference))) clip.words.set(word, (clip.words.get(word) ?? 0) + 1);
    }
  }
  return clip.words;
}
