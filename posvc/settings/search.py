"""How a trained model's captions are searched for."""

from dataclasses import dataclass

from posvc.settings.base import Count, Settings


@dataclass(frozen=True)
class SearchSettings(Settings):
    beam: Count
    max_words: Count
