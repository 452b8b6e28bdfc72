import pytest
from pycocoevalcap.cider.cider import Cider

from posvc.inference import control as evaluation
from posvc.inference.captions import Sentence
from posvc.inference.control import EDITS, Scorer, evaluate_control
from posvc.inference.control_results import read_control
from posvc.settings.corpus import TaggerSettings
from posvc.settings.search import SearchSettings
from posvc.text.taggers import Tagger
from tests.training.toy import TAGS

PENN = {"ART": "DT", "NOUN": "NN", "VERB": "VBG", "ADJ": "JJ"}
JUDGE = Tagger(
    "look-up", False, lambda batch: [[(PENN[TAGS[w][0]], "X") for w in words] for words in batch]
)


def answers(pos, *texts):
    return [Sentence(tuple(text.split()), tuple(pos.split()), True) for text in texts]


def test_rows_match_figures_worked_out_by_hand():
    references = {"one": ["a cat is eating", "cat eating"], "two": ["a dog is running"]}
    scorer = Scorer(JUDGE, {clip: [r.split() for r in each] for clip, each in references.items()})
    short, long, both, edit = scorer.rows(
        {
            "NOUN VERB": answers("NOUN VERB", "cat eating", "a dog is running"),
            "ART NOUN VERB VERB": answers("ART NOUN VERB VERB", *["a dog is running"] * 2),
            "ADJ": answers("ADJ", "small"),  # not put to every clip
            "there is": answers("ADV VERB", "is", "cat is"),
        },
        strict=False,
    )
    assert [(r.kind, r.exact, r.distance, r.diversity) for r in (short, long, both, edit)] == [
        ("template", 0.5, 1.0, 1.0),
        ("template", 1.0, 0.0, 0.5),
        ("templates", 0.75, 0.5, 0.75),
        ("edit", 0.0, 1.0, 1.0),
    ]
    for ours, clips in (short.cider, ("one", "two")), (short.shuffled_cider, ("two", "one")):
        captions = dict(zip(clips, (["cat eating"], ["a dog is running"]), strict=True))
        ordered = {clip: captions[clip] for clip in references}
        assert ours == pytest.approx(Cider().compute_score(references, ordered)[0])


@pytest.mark.parametrize(
    ("edit", "tags", "prefix"),
    [
        ("add an adjective", "ART NOUN VERB NOUN", "ART ADJ NOUN"),
        ("add an adjective", "PRON VERB", "ADJ PRON"),
        ("there is", "ART NOUN VERB", "ADV VERB"),
        ("article to number", "NOUN VERB ART NOUN", "NOUN VERB NUM"),
        ("article to number", "NOUN VERB", "NUM NOUN"),
    ],
)
def test_the_papers_edits(edit, tags, prefix):
    assert EDITS[edit](tuple(tags.split())) == tuple(prefix.split())


def test_the_evaluation_tells_an_obedient_model_from_the_papers(
    toy, folders, tmp_path, monkeypatch
):
    monkeypatch.setattr(evaluation, "load_tagger", lambda settings: JUDGE)
    rows = {}
    for guidance, folder in folders.items():
        data = toy.corpus, toy.tagged, toy.features, "test"
        output = tmp_path / f"{guidance}.json"
        evaluate_control(folder, *data, TaggerSettings("textblob"), SearchSettings(3, 8), output)
        results = read_control(output)
        assert (results.judge, results.clips) == ("look-up, which reads no context", 9)
        rows |= {(guidance, row.strict, row.request): row for row in results.rows}

    summary = "3 commonest templates"
    obedient = rows["control", False, summary]
    assert obedient.exact == obedient.diversity == 1
    assert obedient.cider > 2 * obedient.shuffled_cider
    assert rows["predicted", False, summary].exact < 0.7
    assert rows["predicted", True, summary].exact == 1
    assert rows["control", False, "add an adjective"].exact == 1
    # The toy has no adverb, so strict decoding cannot say "there is".
    assert ("control", False, "there is") in rows and ("control", True, "there is") not in rows
