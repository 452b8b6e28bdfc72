import copy

import pytest
import torch
from torch.testing import assert_close

from posvc.models.batch import Captions, Videos, within
from posvc.models.interface import scheduled_inputs
from posvc.models.streams import resampled
from posvc.search.beam import beam_search
from posvc.search.simple import greedy, sample
from posvc.text.vocabulary import BOS
from tests.gfn.tiny import ROWS, SENTENCES, TAGS, make_captions, make_clips, make_model, make_videos


@pytest.mark.parametrize("alignment", ["pad", "resample"])
@pytest.mark.parametrize("guidance", ["none", "predicted", "control"])
def test_a_clips_caption_does_not_depend_on_its_batch(alignment, guidance):
    model, clips = make_model(alignment=alignment, guidance=guidance), make_clips()
    together = model.decoder(Videos.of(clips))
    alone = [model.decoder(Videos.of([clip])) for clip in clips]
    first = torch.cat([decoder.step(decoder.start) for decoder in alone])
    assert_close(together.step(together.start), first, atol=1e-4, rtol=1e-4)
    singly = [beam_search(model.decoder(Videos.of([clip])), 3, 8)[0] for clip in clips]
    assert beam_search(model.decoder(Videos.of(clips)), 3, 8) == singly


@pytest.mark.parametrize("asked", [False, True])
def test_the_control_model_steps_as_it_is_trained(asked):
    model, clips = make_model(guidance="control"), make_clips()
    captions = make_captions() if asked else Captions.of(ROWS, SENTENCES)
    decoder = model.decoder(Videos.of([clips[row] for row in ROWS]), TAGS if asked else None)
    stepped = torch.cat([decoder.step(words) for words in captions.previous.split(1, 1)], 1)
    forced = model.word_logits(Videos.of(clips), captions).log_softmax(-1)
    assert_close(stepped[captions.mask], forced, atol=1e-4, rtol=1e-4)


def test_resampling_stretches_the_shorter_stream_over_the_clip():
    stream = torch.tensor([[1.0, 2, 0], [1, 2, 3], [1, 0, 0]])[..., None]
    mask = within(torch.tensor([6, 3, 4]), 6)
    result = resampled(stream, torch.tensor([2, 3, 1]), mask)[..., 0] * mask
    assert result.tolist() == [[1, 1, 1, 2, 2, 2], [1, 2, 3, 0, 0, 0], [1, 1, 1, 1, 0, 0]]


def test_padding_stays_out_of_the_batch_statistics():
    tight, videos = make_model(dropout=0, feature_dropout=0).train(), make_videos()
    loose = copy.deepcopy(tight)
    longer = tuple(torch.nn.functional.pad(stream, (0, 0, 0, 9)) for stream in videos.streams)
    tight.encoder(videos)
    loose.encoder(Videos(longer, videos.lengths))
    assert_close(tight.state_dict(), loose.state_dict())


def test_a_batch_of_one_frame_trains():
    model = make_model().train()
    log_probs = model.word_log_probs(Videos.of(make_clips([(1, 1)])), Captions.of([0], [[4]]))
    assert log_probs.isfinite().all()


@pytest.mark.parametrize("stage", ["pos", "xe"])
def test_each_stage_changes_its_own_part_alone(stage):
    model = make_model(guidance="control")
    before = copy.deepcopy(model.state_dict())
    optimizer = torch.optim.SGD(model.begin_stage(stage), 0.1)
    model.train()
    logits = model.tag_logits if stage == "pos" else model.word_logits
    logits(make_videos(), make_captions()).square().mean().backward()
    optimizer.step()
    changed = {name for name, value in model.state_dict().items() if not value.equal(before[name])}
    assert changed == {name for name in before if name.startswith("pos.") == (stage == "pos")}


@pytest.mark.parametrize("share", [0.0, 0.25, 1.0])
def test_scheduled_sampling_feeds_that_share_of_the_models_own_words(share):
    model, captions = make_model(), Captions.of([0] * 200, [[4, 5, 6, 7]] * 200)
    model.description.output.bias.data[9] = 100
    decoder = model.decoder(make_videos())
    decoder.select(captions.video)
    inputs = scheduled_inputs(decoder, captions, share)
    drawn = inputs != captions.previous
    assert (inputs[:, 0] == BOS).all() and (inputs[drawn] == 9).all()
    assert drawn[:, 1:].float().mean() == pytest.approx(share, abs=0.05)


def test_scheduled_sampling_changes_all_but_the_first_prediction():
    model, captions = make_model(), Captions.of([0], [[4, 5, 6]])
    model.description.output.bias.data[9] = 100
    sampled = model.word_logits(make_videos(), captions, sampling=1.0)
    assert_close(sampled, model.word_logits(make_videos(), Captions.of([0], [[9, 9, 9]])))
    assert not torch.allclose(sampled[1:], model.word_logits(make_videos(), captions)[1:])


@pytest.mark.gpu
@pytest.mark.parametrize("changes", [{}, {"guidance": "control"}, {"fusion": "mcb"}])
def test_the_gpu_agrees_with_the_cpu(changes):
    cpu, cuda = make_model(**changes), torch.device("cuda")
    gpu, videos, captions = copy.deepcopy(cpu).to(cuda), make_videos(), make_captions()
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        ours = gpu.word_log_probs(videos.to(cuda), captions.to(cuda))
        assert_close(ours.cpu(), cpu.word_log_probs(videos, captions), atol=1e-2, rtol=1e-2)
        assert greedy(gpu.decoder(videos.to(cuda)), 6) == greedy(cpu.decoder(videos), 6)
        found = beam_search(gpu.decoder(videos.to(cuda), TAGS[:4]), 3, 6)
        assert found == beam_search(cpu.decoder(videos, TAGS[:4]), 3, 6)
    assert len(sample(gpu.decoder(videos.to(cuda)), 6, 2)) == 2 * len(videos)
    gpu.train().word_logits(videos.to(cuda), captions.to(cuda), sampling=0.5).sum().backward()
    assert gpu.encoder.fuse.weight.grad.isfinite().all()
