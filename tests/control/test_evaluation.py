from unittest import mock

import pytest
from pycocoevalcap.cider.cider import Cider

from posvc.inference import control as evaluation
from posvc.inference.control import evaluate_control, held_out
from posvc.inference.control_results import read_control
from posvc.inference.control_scores import Scorer
from posvc.inference.edits import EDITS, kept_share
from posvc.inference.writer import Sentence
from posvc.models.gfn.model import Gfn
from posvc.settings.corpus import TaggerSettings
from posvc.settings.search import SearchSettings
from posvc.text.tagged import TaggedCaption, read_tagged
from posvc.text.taggers import Tagger
from tests.training.toy import TAGS

PENN = {"ART": "DT", "NOUN": "NN", "VERB": "VBG", "ADJ": "JJ"}
JUDGE = Tagger(
    "look-up",
    False,
    lambda batch: [[(PENN[TAGS[w][0]], TAGS[w][1]) for w in words] for words in batch],
)
REFERENCES = {"one": ["a cat is eating", "cat eating"], "two": ["a dog is running"]}
SCORER = Scorer(JUDGE, {clip: [r.split() for r in each] for clip, each in REFERENCES.items()})
REFERENCE = "a held-out reference's template"


def answers(pos, *texts):
    return [Sentence(tuple(text.split()), tuple(pos.split()), True) for text in texts]


def test_a_row_matches_figures_worked_out_by_hand():
    row = SCORER.row("", "template", False, answers("NOUN VERB", "cat eating", "a dog is running"))
    assert (row.exact, row.distance, row.diversity) == (0.5, 1.0, 1.0)
    for ours, clips in (row.cider, ("one", "two")), (row.shuffled_cider, ("two", "one")):
        captions = dict(zip(clips, (["cat eating"], ["a dog is running"]), strict=True))
        ordered = {clip: captions[clip] for clip in REFERENCES}
        assert ours == pytest.approx(Cider().compute_score(REFERENCES, ordered)[0])


@pytest.mark.parametrize(
    ("texts", "placed", "kept"),
    [
        (("a small cat is running", "a small dog is running"), 1, 0.75),
        (("a small cat is running", "a dog is running"), 0.5, 0.5),
        (("a", "a dog small is running"), 0, None),
    ],
)
def test_meaning_is_measured_only_where_the_edit_took(texts, placed, kept):
    unasked = answers("ART NOUN VERB VERB", "a cat is eating", "a dog is running")
    edited = answers("ART ADJ NOUN VERB VERB", *texts)
    row = SCORER.edit_row("add an adjective", False, unasked, edited)
    assert (row.placed, row.kept) == (placed, kept)


@pytest.mark.parametrize(
    ("after", "share"),
    [("two men are driving cars", 1), ("there is a man", 1 / 3), ("a woman is singing", 0)],
)
def test_a_word_is_kept_in_any_inflection(after, share):
    before = "a man drives a car", "", "DET NOUN VERB DET NOUN"
    before = TaggedCaption(*(tuple(part.split()) for part in before))
    assert kept_share(before, TaggedCaption(tuple(after.split()), (), ())) == share


@pytest.mark.parametrize(
    ("edit", "tags", "prefix", "positions"),
    [
        ("add an adjective", "ART NOUN VERB NOUN", "ART ADJ NOUN", (1,)),
        ("add an adjective", "PRON VERB", "ADJ PRON", (0,)),
        ("there is", "ART NOUN VERB", "ADV VERB", (0, 1)),
        ("article to number", "NOUN VERB ART NOUN", "NOUN VERB NUM", (2,)),
        ("article to number", "NOUN VERB", "NUM NOUN", (0,)),
    ],
)
def test_the_papers_edits(edit, tags, prefix, positions):
    change = EDITS[edit](tuple(tags.split()))
    assert (change.opening.tags, change.positions) == (tuple(prefix.split()), positions)


def test_a_reference_is_held_out_with_its_copies_and_only_where_others_remain():
    a, b, long = ("a",), ("b", "b"), ("c",) * 3
    references = {"many": [a, b, a, long, ()], "copies": [a, a], "one": [b], "long": [long, ()]}
    turns = [held_out(references, turn, max_words=2) for turn in range(2)]
    assert {chosen["many"]: others for chosen, others in turns} == {
        a: {"many": [b, long, ()]},
        b: {"many": [a, a, long, ()]},
    }


@pytest.fixture
def measure(toy, folders, tmp_path, monkeypatch):
    monkeypatch.setattr(evaluation, "load_tagger", lambda settings: JUDGE)

    def results(guidance):
        data, output = (toy.corpus, toy.tagged, toy.features, "test"), tmp_path / "control.json"
        settings = TaggerSettings("textblob"), SearchSettings(3, 8)
        evaluate_control(folders[guidance], *data, *settings, output)
        return read_control(output)

    return results


def test_the_evaluation_tells_an_obedient_model_from_the_papers(toy, measure):
    found = {guidance: measure(guidance) for guidance in ("predicted", "control")}
    rows = {(g, row.strict, row.request): row for g in found for row in found[g].rows}
    assert (found["control"].judge, found["control"].clips) == (
        "look-up, which reads no context",
        9,
    )

    summary = "3 commonest templates"
    obedient = rows["control", False, summary]
    assert obedient.exact == obedient.diversity == 1
    assert obedient.cider > 2 * obedient.shuffled_cider
    assert rows["predicted", False, summary].exact < 0.7
    assert rows["predicted", True, summary].exact == 1
    assert rows["control", False, REFERENCE].exact == 1 > rows["predicted", False, REFERENCE].exact
    adjective = rows["control", False, "add an adjective"]
    assert adjective.exact == adjective.placed == adjective.kept == 1
    # The toy has no adverb, so strict decoding cannot say "there is".
    assert ("control", False, "there is") in rows and ("control", True, "there is") not in rows
    unasked, edited, *_ = found["control"].edited["cat-eating-5"]
    assert (unasked.edit, " ".join(edited.words)) == ("", "a small cat is eating")

    for guidance, own in ("predicted", "1 search"), ("control", "best of 4 searches"):
        assert rows[guidance, False, f"no request, {own}"].cider == found[guidance].unasked_cider

    tagged, scores = read_tagged(toy.tagged), []
    references = {clip: [each.words for each in tagged[clip]] for clip in toy.test_clips}
    for chosen, others in (held_out(references, turn, 8) for turn in range(5)):
        truth = {clip: list(map(" ".join, each)) for clip, each in others.items()}
        scores.append(Cider().compute_score(truth, {c: [" ".join(chosen[c])] for c in chosen})[0])
    itself = rows["control", False, "the held-out reference itself"]
    assert itself.cider == pytest.approx(sum(scores) / 5)

    said = {c: [" ".join(each[0].words)] for c, each in found["control"].edited.items()}
    turns = (held_out(references, turn, 8)[1] for turn in range(5))
    truths = [{c: list(map(" ".join, each)) for c, each in others.items()} for others in turns]
    alike = rows["control", False, "no request, against the same references"]
    assert alike.cider == pytest.approx(sum(Cider().compute_score(t, said)[0] for t in truths) / 5)


def test_a_model_with_slow_searches_gets_six(measure, monkeypatch):
    monkeypatch.setattr(Gfn, "slow_search", True)
    with mock.patch.object(Gfn, "decoder", autospec=True, side_effect=Gfn.decoder) as decoder:
        rows = measure("predicted").rows
    assert decoder.call_count == 6 and not any(row.strict for row in rows)
    assert {REFERENCE, "one of the 3 commonest templates", *EDITS} < {row.request for row in rows}
