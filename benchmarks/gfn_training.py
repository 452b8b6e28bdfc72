"""GFN's cross-entropy training at the paper's sizes, against its equations taken step by step.

Both sides update copies of one model on the same real MSR-VTT captions, with random features.
"""

import json
from collections import defaultdict
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, pad

from benchmarks.harness import data_folder
from benchmarks.training_steps import Contest, compare_steps
from posvc.models.batch import Captions, Videos
from posvc.models.gfn.model import Gfn
from posvc.models.gfn.pos import END
from posvc.models.gfn.settings import GfnSettings
from posvc.models.streams import masked_mean
from posvc.settings.corpus import TaggerSettings
from posvc.text.taggers import load_tagger
from posvc.text.tagging import words
from posvc.text.tagsets import COARSE_TAGS
from posvc.text.vocabulary import PAD, UNK, Vocabulary
from posvc.training.examples import Example, Examples, captions_of
from posvc.training.schedule import epoch_batches

PAPER = GfnSettings("gfn", 468, 512, 512, 1536, 0.5, 0.0, "pad", "cross_gating", "predicted")
WIDTHS, STEPS = (1536, 1024), 30
VOCABULARY_SIZE, MAX_WORDS = 22_700, 28
BATCH_SIZE, CAPTIONS_PER_VIDEO = 64, 4


def stepwise_loss(model: Gfn, videos: Videos, captions: Captions, psi: Tensor) -> Tensor:
    """Eq. 8-10 and 13 a word at a time, with one video and one stored psi for each caption."""
    layers = model.description
    second, output = layers.second, layers.output
    assert layers.gating is not None
    x, mask = model.encoder(videos)
    h1, z1, h2, z2 = layers.first_state(masked_mean(x, mask)).chunk(4, -1)
    loss = x.new_zeros(())
    for previous, target in zip(captions.previous.T, captions.words.T, strict=True):
        query = second.query(torch.cat([h1, h2], -1))
        energy = second.score(torch.tanh(query[:, None] + second.key(x)))[..., 0]
        phi = (energy.masked_fill(~mask, -torch.inf).softmax(-1)[:, None] @ x)[:, 0]
        word = layers.dropout(layers.embed(previous))
        inputs = torch.cat([word, layers.gating(word, psi)], -1)
        h1, z1 = torch.lstm_cell(inputs, (h1, z1), *layers.first.parameters())
        h2, z2 = second.cell(torch.cat([h1, phi], -1), (h2, z2))
        logits = output(layers.dropout(h2))
        loss = loss + cross_entropy(logits, target, ignore_index=PAD, reduction="sum")
    return loss


def our_loss(model: Gfn, videos: Videos, captions: Captions) -> Tensor:
    logits = model.word_logits(videos, captions)
    return cross_entropy(logits, captions.words[captions.mask], reduction="sum")


@torch.no_grad()
def one_video_a_caption(
    model: Gfn, videos: Videos, captions: Captions
) -> tuple[Videos, Captions, Tensor]:
    """The baseline's batch. Its psi is computed ahead and not timed; ours is part of each step."""
    rows = captions.video
    copies = Videos(tuple(s[rows] for s in videos.streams), tuple(n[rows] for n in videos.lengths))
    padded = pad(captions.words, (0, MAX_WORDS + 1 - captions.words.shape[1]), value=PAD)
    psi = model.pos.plan(model.pos.encode(videos)).psi[rows]
    return copies, Captions(torch.arange(len(rows)), padded, captions.lengths, None), psi


def real_captions(vocabulary_size: int) -> Examples:
    """msrvtt-900's captions, with the commonest words that fit."""
    annotations = json.loads((data_folder() / "msrvtt-900/videodatainfo.json").read_bytes())
    clips = [sentence["video_id"] for sentence in annotations["sentences"]]
    captions = load_tagger(TaggerSettings("textblob")).tag(
        words(sentence["caption"])[:MAX_WORDS] for sentence in annotations["sentences"]
    )
    vocabulary, by_clip = Vocabulary.from_captions(captions, 1), defaultdict(list)
    for clip, caption in zip(clips, captions, strict=True):
        ids = [i if i < vocabulary_size else UNK for i in vocabulary.encode(caption.words)]
        by_clip[clip].append(Example(ids, [*map(COARSE_TAGS.index, caption.coarse), END]))
    return Examples(by_clip)


def typical_batch() -> Captions:
    """The batch of an epoch whose number of words is nearest the mean."""
    examples = real_captions(VOCABULARY_SIZE)
    batches = map(captions_of, epoch_batches(examples, BATCH_SIZE, CAPTIONS_PER_VIDEO, [0]))
    mean = BATCH_SIZE * examples.mean_length
    return min(batches, key=lambda batch: abs(int(batch.lengths.sum()) - mean))


def random_videos(count: int) -> Videos:
    streams = tuple(torch.rand(count, STEPS, width) for width in WIDTHS)
    return Videos(streams, tuple(torch.full((count,), STEPS) for _ in WIDTHS))


def contest() -> Contest:
    model, captions = Gfn(PAPER, WIDTHS, VOCABULARY_SIZE).eval(), typical_batch()
    videos = random_videos(int(captions.video.max()) + 1)
    plain = partial(stepwise_loss, model, *one_video_a_caption(model, videos, captions))
    return Contest(model, plain, partial(our_loss, model, videos, captions))


def main() -> None:
    compare_steps("GFN training", contest, BATCH_SIZE, rtol=1.3e-6)


if __name__ == "__main__":
    main()
