"""ASGN's cross-entropy training at the paper's sizes, against its equations taken step by step.

Both sides update copies of one model on the same real MSR-VTT captions, with random features.
"""

from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, pad

from benchmarks.gfn_training import BATCH_SIZE, MAX_WORDS, our_loss, typical_batch
from benchmarks.training_steps import Contest, compare_steps
from posvc.models.asgn.attention import PosSentinel
from posvc.models.asgn.model import Asgn
from posvc.models.asgn.settings import AsgnSettings
from posvc.models.batch import Captions, Videos
from posvc.models.recurrent import update
from posvc.text.vocabulary import PAD

PAPER = AsgnSettings("asgn", 128, 64, 1024, 512, 0.5, 0.0, True, "pos", ("NOUN", "VERB"))
WIDTHS, GRID = (2048, 512), 7
VOCABULARY_SIZE = 16_630  # the paper's, for MSR-VTT


def stepwise_loss(model: Asgn, videos: Videos, captions: Captions, summary: Tensor) -> Tensor:
    """Eq. 1 and 3-9 a word at a time, with one video and one stored mean for each caption."""
    guider, describer, attention = model.guider, model.describer, model.describer.attention
    assert guider is not None and isinstance(attention, PosSentinel)
    maps = model.encoder(videos)  # (N, m, S, C)
    activations = maps.detach().mean(-1)
    reference = activations.mean(1) @ attention.supervision
    zeros = maps.new_zeros(len(maps), model.word_lstm.hidden_size)
    tag_state = word_state = state = (zeros, zeros)
    loss = maps.new_zeros(())
    for previous, target in zip(captions.previous.T, captions.words.T, strict=True):
        tag_input = torch.cat([guider.embed(previous), summary], -1)
        tag_state = torch.lstm_cell(tag_input, tag_state, *guider.lstm.parameters())
        tags = guider.classify(tag_state[0]).softmax(-1)
        guided = (maps * tags[:, None, :, None]).flatten(2)  # V_t^r

        energy = torch.tanh(attention.key(guided) + attention.query(state[0])[:, None])
        alpha = attention.score(energy).softmax(1).mT
        beta = (tags * ((alpha.detach() @ activations)[:, 0] >= reference[:, None])).sum(-1)
        seen = torch.cat([beta[:, None] * (alpha @ guided)[:, 0], state[0]], -1)

        word = model.embed(previous)
        word_state = torch.lstm_cell(word, word_state, *model.word_lstm.parameters())
        gates = describer.word_gates(model.dropout(word_state[0])) + describer.video_gates(seen)
        state = update(gates, state[1])
        logits = model.classify(model.dropout(state[0]))
        loss = loss + cross_entropy(logits, target, ignore_index=PAD, reduction="sum")
    return loss


@torch.no_grad()
def one_video_a_caption(
    model: Asgn, videos: Videos, captions: Captions
) -> tuple[Videos, Captions, Tensor]:
    """The baseline's batch. The guider's view of the videos is computed ahead, and not timed."""
    assert model.guider is not None
    rows = captions.video
    copies = Videos(tuple(s[rows] for s in videos.streams), tuple(n[rows] for n in videos.lengths))
    padded = pad(captions.words, (0, MAX_WORDS + 1 - captions.words.shape[1]), value=PAD)
    plain = Captions(torch.arange(len(rows)), padded, captions.lengths, None)
    return copies, plain, model.guider.summarise(videos)[rows]


def random_maps(count: int) -> Videos:
    streams = tuple(torch.rand(count, width, GRID, GRID) for width in WIDTHS)
    return Videos(streams, tuple(torch.full((count,), width) for width in WIDTHS))


def contest() -> Contest:
    model, captions = Asgn(PAPER, WIDTHS, VOCABULARY_SIZE).eval(), typical_batch()
    videos = random_maps(int(captions.video.max()) + 1)
    plain = partial(stepwise_loss, model, *one_video_a_caption(model, videos, captions))
    return Contest(model, plain, partial(our_loss, model, videos, captions))


def main() -> None:
    compare_steps("ASGN training", contest, BATCH_SIZE, rtol=1e-4)


if __name__ == "__main__":
    main()
