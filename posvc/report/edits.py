"""GFN's Figure 6: a few clips' captions, before and after each edit of their tags."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from posvc.inference.control_results import EditedCaption, read_control
from posvc.report.gallery import Strip
from posvc.report.inputs import Run

SHOWN_CLIPS = 3  # as in the paper


class EditCard(NamedTuple):
    clip: str
    strip: Strip
    captions: dict[str, list[EditedCaption]]  # by experiment

    @property
    def tags(self) -> set[str]:
        return {tag for each in self.captions.values() for caption in each for tag in caption.asked}


def edit_cards(strips: Mapping[str, Strip], runs: Iterable[Run]) -> list[EditCard]:
    """The gallery's first clips, which no one picked."""
    edited = {run.experiment: read_control(run.control).edited for run in runs if run.control}
    cards = (
        EditCard(clip, strip, {name: each[clip] for name, each in edited.items() if clip in each})
        for clip, strip in strips.items()
    )
    return [card for card in cards if card.captions][:SHOWN_CLIPS]
