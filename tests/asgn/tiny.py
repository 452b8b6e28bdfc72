"""The rows of the paper's Tables 1 and 5 at a tiny size, in double precision."""

from dataclasses import replace

import torch

from posvc.models.asgn.model import Asgn
from posvc.models.asgn.settings import AsgnSettings
from posvc.models.batch import Captions, Videos

FULL = AsgnSettings("asgn", 3, 2, 6, 5, 0.5, 0.5, True, "pos", ("NOUN", "VERB"))
ROWS = {
    "ASGN": replace(FULL, guider=False, attention="none"),
    "+L": replace(FULL, attention="none"),
    "+LA": replace(FULL, attention="lu"),
    "+LNA": FULL,
    "A+A": replace(FULL, supervision=("ADJ", "ADV")),
    "V": replace(FULL, supervision=("VERB",)),
    "N": replace(FULL, supervision=("NOUN",)),
    "tag sentinel": replace(FULL, sentinel="tags", first_state="video"),
}
WIDTHS, VOCABULARY_SIZE = (4, 7), 10

# Out of order, and with a different number of captions for each video.
VIDEO_OF = [2, 0, 2, 1, 2]
WORDS = [[4, 5, 6], [7], [8, 9, 4, 4], [5, 6], [9, 3]]
CAPTIONS = Captions.of(VIDEO_OF, WORDS)


def tiny_videos():
    random = torch.Generator().manual_seed(1)
    streams = [torch.rand(3, w, 3, 3, generator=random, dtype=torch.float64) for w in WIDTHS]
    return Videos(tuple(streams), tuple(torch.full((3,), width) for width in WIDTHS))


def tiny_model(settings, seed=0):
    """Weights are larger than at the start of training, so that every part shows in the output."""
    torch.manual_seed(seed)
    model = Asgn(settings, WIDTHS, VOCABULARY_SIZE).double()
    for weight in model.parameters():
        torch.nn.init.normal_(weight, std=0.6)
    model.word_logits(tiny_videos(), CAPTIONS)  # The standardisers learn their statistics.
    return model.eval()
