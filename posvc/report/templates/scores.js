// All experiments at a glance: each against one, and each against each.

/** The difference that a pair's cell shows, as a link to their comparison. */
function gapLink(a, b, metric, children) {
  const gap = paired(a, b).cells[metric];
  const title = `${a.name} minus ${b.name}: ${[gap.headline, ...gap.details].join(" ")}`;
  return element("a", { href: link("compare", { a: a.name, b: b.name, metric }), title, "aria-label": title }, children);
}

function gapCell(a, b, metric, describe) {
  const gap = paired(a, b)?.cells[metric];
  if (!gap) return element("td");
  return element(`td.${{ a: "higher", b: "lower" }[leader(gap)] ?? ""}`, gapLink(a, b, metric, describe(gap)));
}

function bars(metric, ranked, base) {
  const top = ranked[0].cells[metric].value;
  const rows = ranked.map((each) =>
    element(
      `tr.${each.baseline ? "floor" : ""}`,
      rowHead(each.name),
      element("td", each.cells[metric].headline),
      each === base
        ? element("td")
        : gapCell(each, base, metric, (gap) => [gap.headline, " ", element("small", gap.details[1])]),
      element("td", bar(each.cells[metric].value / top)),
    ),
  );
  return table("glance.wrapped", ["Experiment", metricName(metric), `minus ${base.name}`, ""], rows);
}

function matrix(metric, ranked) {
  const rows = ranked.map((a) =>
    element("tr", rowHead(a.name), ranked.map((b) => gapCell(a, b, metric, (gap) => gap.headline))),
  );
  const headings = [metricName(metric), ...ranked.map(({ name }) => element("span", name))];
  const made = table(ranked.length > 6 ? "matrix.turned" : "matrix", headings, rows);
  // Hundreds of stops would bar the keyboard's way, and Compare reaches the same pairs.
  for (const each of all("a", made)) each.tabIndex = -1;
  return made;
}

function showScores({ metric, a: base }) {
  if (experiments.length < 2) return;
  const ranked = falling(experiments, ({ cells }) => cells[metric].value);
  fill("glance", bars(metric, ranked, experimentNamed(base)));
  fill("matrix", matrix(metric, ranked));
}
