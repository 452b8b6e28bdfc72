from itertools import product

import pytest
import torch

from posvc.errors import PosvcError
from posvc.inference.captions import caption_videos, trace_caption
from posvc.inference.request import parse_request
from posvc.inference.templates import likely_templates
from posvc.models.batch import Captions
from posvc.models.folder.trained import load_model
from posvc.models.gfn.pos import END
from posvc.models.tag_shares import tag_shares
from posvc.settings.search import SearchSettings
from posvc.text.tagged import TaggedCaption
from posvc.text.tagsets import COARSE_TAGS
from posvc.text.vocabulary import EOS, UNK, Vocabulary
from tests.gfn.tiny import make_model, make_videos
from tests.training.toy import ASGN, NOUNS, VERBS, build_model, tag

SEARCH = SearchSettings(beam=3, max_words=8)
SCENES = list(product(NOUNS, VERBS))
CLIPS = [f"{noun}-{verb}-5" for noun, verb in SCENES]


@pytest.fixture
def ask(toy, folders):
    def captions(*guidances, **request):
        members = [load_model(folders[guidance]) for guidance in guidances]
        videos = members[0].open_features(toy.features).videos(CLIPS).to(members[0].device)
        models = [member.model for member in members]
        return caption_videos(
            models, members[0].vocabulary, videos, SEARCH, parse_request(**request)
        )

    return captions


def texts(found):
    return [caption.text for (caption,) in found]


def sentences(form):
    return [form.format(*scene) for scene in SCENES]


def test_unasked_the_control_model_keeps_the_draft_that_is_likeliest_per_word(toy, folders, ask):
    trained = load_model(folders["control"])
    videos = trained.open_features(toy.features).videos(CLIPS).to(trained.device)
    drafts = [texts(ask("control", pos=" ".join(tags))) for tags in trained.vocabulary.templates]

    def per_word(video, text):
        words = trained.vocabulary.encode(text.split())
        written = Captions.of([video], [words]).to(trained.device)
        return trained.model.word_log_probs(videos, written).mean().item()

    for video, (caption,) in enumerate(ask("control")):
        assert caption.pos == tag(caption.text).coarse
        assert per_word(video, caption.text) >= max(per_word(video, d[video]) for d in drafts)


def test_unasked_the_papers_model_writes_the_commonest_form_with_its_plan(ask):
    found = ask("predicted")
    assert texts(found) == sentences("a {} is {}")
    assert {caption.pos for (caption,) in found} == {("ART", "NOUN", "VERB", "VERB")}


@pytest.mark.parametrize(
    ("request_", "form"),
    [
        ({"pos": "noun verb"}, "{} {}"),
        ({"pos": "ART ADJ NOUN VERB VERB"}, "a small {} is {}"),
        ({"pos": "ART ADJ ..."}, "a small {} is {}"),
        ({"insert": ["2=ADJ"]}, "a small {} is {}"),
        ({"replace": ["1=NOUN"]}, "{} {}"),
    ],
)
def test_the_control_model_obeys_and_still_describes_the_clip(ask, request_, form):
    found = ask("control", **request_)
    assert texts(found) == sentences(form)
    assert all(caption.pos == tag(caption.text).coarse for (caption,) in found)


def test_an_ensemble_obeys(ask):
    found = ask("control", "predicted", pos="ART ADJ NOUN VERB VERB", strict=True)
    assert texts(found) == sentences("a small {} is {}")


@pytest.mark.parametrize("pos", ["NOUN VERB", "VERB ADJ ART", "NOUN " * 8, "ADJ ...", None])
def test_strict_decoding_binds_even_a_model_that_never_learnt_to_obey(ask, pos):
    for (caption,) in ask("predicted", pos=pos, strict=True):
        assert tag(caption.text).coarse == caption.pos


def test_diverse_captions_differ_in_syntax_and_start_with_the_likeliest(ask):
    forms = ("a {} is {}", "a small {} is {}", "{} {}")
    for scene, captions in zip(SCENES, ask("control", diverse=3), strict=True):
        assert captions[0].text == forms[0].format(*scene)
        assert len({tag(caption.text).coarse for caption in captions}) == len(captions) == 3


def test_diverse_captions_keep_a_prefix(ask):
    for captions in ask("control", pos="NOUN ...", diverse=4):
        assert [tag(caption.text).coarse[0] for caption in captions] == ["NOUN"] * 4


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"pos": "NUM NOUN", "strict": True}, "no word with the tag NUM"),
        ({"pos": "NOUN " * 9}, "at most 8 words"),
        ({"replace": ["7=ADJ"]}, "no position 7"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(ask, request_, message):
    with pytest.raises(PosvcError, match=message):
        ask("control", **request_)


@pytest.mark.parametrize("request_", [{"pos": "NOUN"}, {"strict": True}, {"diverse": 2}])
def test_models_without_a_pos_generator_take_no_request(toy, request_):
    vocabulary = Vocabulary.load(toy.folder / "vocabulary.json")
    for model in make_model(guidance="none"), build_model(ASGN, (4, 3), len(vocabulary)):
        with pytest.raises(PosvcError, match="can be asked for a syntax"):
            caption_videos([model], vocabulary, make_videos(), SEARCH, parse_request(**request_))


def test_a_trace_follows_the_requested_template(toy, folders, ask):
    trained = load_model(folders["control"])
    video = trained.open_features(toy.features).videos(CLIPS[:1]).to(trained.device)
    caption = ask("control", pos="NOUN VERB")[0][0]
    traced = trace_caption(trained.model, trained.vocabulary, video, caption)["attention"]
    written = Captions.of([0], [trained.vocabulary.encode(caption.words)]).to(trained.device)
    assert traced.sum(1).tolist() == pytest.approx([1, 1, 1])
    assert not traced.equal(trained.model.trace(video, written)["attention"][0])


def test_a_words_shares_follow_its_counts():
    seen = [TaggedCaption(("talks",), (name,), ("X",)) for name in ("VERB",) * 3 + ("NOUN",)]
    shares = tag_shares(Vocabulary.from_captions(seen, 1))
    expected = torch.zeros(len(COARSE_TAGS), UNK + 2)
    expected[COARSE_TAGS.index("VERB"), -1], expected[COARSE_TAGS.index("NOUN"), -1] = 0.75, 0.25
    expected[END, EOS] = 1
    assert shares.equal(expected)


@torch.no_grad()
def test_likely_templates_equal_exhaustive_search():
    model, videos, usable = make_model(), make_videos(), [0, 1, 7, END]
    endings = [list(tags) for n in range(3) for tags in product(usable[:-1], repeat=n)]
    templates = [[3, *ending] for ending in endings]
    mask = torch.isin(torch.arange(len(COARSE_TAGS)), torch.tensor(usable))
    found = likely_templates(model, videos, [3], mask, len(templates), 3)
    for video in range(len(videos)):

        def score(template, video=video):
            captions = Captions.of([video], [template], [[*template, END]])
            log_probs = model.tag_logits(videos, captions).masked_fill(~mask, -torch.inf)
            return float(log_probs.log_softmax(1).gather(1, captions.tags.T)[1:].sum())

        assert found[video] == sorted(templates, key=score, reverse=True)
