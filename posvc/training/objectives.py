"""What each stage minimises, and how it is judged on the validation split."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, dropout

from posvc.metrics.cider import CiderD
from posvc.models.batch import Captions, Videos
from posvc.models.features import FeatureStreams
from posvc.models.interface import CaptionModel, device_of
from posvc.search.beam import beam_search
from posvc.search.simple import ban_markers, greedy, sample
from posvc.settings.training import Stage, TrainingSettings
from posvc.text.tagged import TaggedCaption
from posvc.text.vocabulary import EOS, Vocabulary
from posvc.training.examples import Examples, Group, captions_of
from posvc.training.schedule import drawn, sampling_share

TaggedSplit = Mapping[str, Sequence[TaggedCaption]]

VALIDATION_CAPTIONS = 512  # per batch


@dataclass
class Objective(ABC):
    model: CaptionModel
    settings: TrainingSettings
    features: FeatureStreams
    vocabulary: Vocabulary
    max_words: int
    train: TaggedSplit
    val: TaggedSplit

    stage: ClassVar[Stage]
    metric: ClassVar[str] = "CIDEr"

    @abstractmethod
    def loss(self, groups: Sequence[Group], epoch: int) -> tuple[Tensor, Tensor]:
        """The batch's summed loss over `usual_words`, and the figure that the curves show."""

    def validate(self) -> float:
        """Higher is better. The model is in evaluation mode."""
        clips, beam = list(self.val), self.settings.validation_beam
        search = partial(beam_search, width=beam) if beam else greedy
        captions = [
            self.vocabulary.decode(words)
            for _, videos in self.features.batches(clips, self.device)
            for words in search(self.model.decoder(videos), max_words=self.max_words)
        ]
        return 100 * float(self._validation_cider.score(clips, captions).mean())

    def set_training_mode(self) -> None:
        self.model.train()

    @cached_property
    def device(self) -> torch.device:
        return device_of(self.model)

    @cached_property
    def examples(self) -> Examples:
        return Examples.encode(self.train, self.vocabulary, self.model, self.max_words)

    def epoch_examples(self, seed: Sequence[int]) -> Examples:
        most, odds = self.settings.epoch_captions, self._odds
        return drawn(self.examples, odds, most, seed) if most or odds else self.examples

    @cached_property
    def usual_words(self) -> float:
        """In an average batch. Dividing by a batch's own count would favour short captions."""
        return self.settings.batch_size * self.examples.mean_length

    def videos(self, groups: Sequence[Group]) -> Videos:
        return self.features.videos([group.clip for group in groups]).to(self.device)

    @cached_property
    def _odds(self) -> dict[str, np.ndarray] | None:
        """After Phan et al. (2017): what many people say of a clip is worth more to learn."""
        if not (power := self.settings.agreement):
            return None
        words = {clip: [c.words for c in captions] for clip, captions in self.train.items()}
        cider = CiderD(words)
        # Words that every clip has score nothing, and a clip may have no others.
        return {
            clip: (cider.score([clip] * len(captions), captions) + 1e-6) ** power
            for clip, captions in words.items()
        }

    @cached_property
    def _validation_cider(self) -> CiderD:
        return CiderD({clip: [c.words for c in captions] for clip, captions in self.val.items()})


class TagLikelihood(Objective):
    """GFN's Eq. 11, ASGN's Eq. 2."""

    stage = "pos"
    metric = "tag log-likelihood"

    def loss(self, groups: Sequence[Group], epoch: int) -> tuple[Tensor, Tensor]:
        losses = self._losses(groups)
        return losses.sum() / self.usual_words, losses.mean()

    def validate(self) -> float:
        examples = Examples.encode(self.val, self.vocabulary, self.model, self.max_words)
        losses = [self._losses(groups) for groups in examples.in_order(VALIDATION_CAPTIONS)]
        return -float(torch.cat(losses).mean())

    def _losses(self, groups: Sequence[Group]) -> Tensor:
        captions = captions_of(groups).to(self.device)
        assert captions.tags is not None
        logits = self.model.tag_logits(self.videos(groups), captions)
        return cross_entropy(logits, captions.tags[captions.mask], reduction="none")


class WordLikelihood(Objective):
    """GFN's Eq. 13, ASGN's Eq. 9."""

    stage = "xe"

    def loss(self, groups: Sequence[Group], epoch: int) -> tuple[Tensor, Tensor]:
        captions = captions_of(groups).to(self.device)
        sampling = sampling_share(self.settings, epoch)
        logits = self.model.word_logits(self.videos(groups), captions, sampling)
        targets = captions.words[captions.mask]
        smoothing = self.settings.label_smoothing
        total = cross_entropy(logits, targets, reduction="sum", label_smoothing=smoothing)
        return total / self.usual_words, total / len(targets)


class SelfCritical(Objective):
    """Rennie et al.'s policy gradient on CIDEr-D: GFN's supplement, Eq. 7, and ASGN's Eq. 11.

    Captions are sampled with no gradient, and then scored in one teacher-forced pass.
    """

    stage = "scst"

    def set_training_mode(self) -> None:
        """No dropout, so that the policy which is scored is the one that sampled."""
        self.model.eval()
        for module in self.model.modules():
            if isinstance(module, nn.RNNBase):
                module.train()  # cuDNN gives no gradients otherwise

    def loss(self, groups: Sequence[Group], epoch: int) -> tuple[Tensor, Tensor]:
        videos, count = self._thinned(self.videos(groups)), self.settings.captions_per_video
        clips = [group.clip for group in groups]
        rows = np.repeat(np.arange(len(groups)), count).tolist()
        with torch.no_grad():
            decoder = self.model.decoder(videos)
            samples = sample(decoder, self.max_words, count, self.settings.temperature)
        rewards = self.rewards([clips[row] for row in rows], samples).reshape(-1, count)
        advantages = rewards - self._baseline(videos, clips, rewards)

        log_probs = self._log_probs(videos, Captions.of(rows, samples).to(self.device))
        gain = log_probs @ log_probs.new_tensor(advantages.ravel())
        return -gain / self.usual_words, torch.tensor(-100 * rewards.mean())

    def rewards(self, clips: Sequence[str], captions: Sequence[Sequence[int]]) -> np.ndarray:
        """EOS counts as a word, or the model learns to stop at "with a"."""
        ended = [[*self.vocabulary.decode(words), EOS] for words in captions]
        return self._training_cider.score(clips, ended)

    def _thinned(self, videos: Videos) -> Videos:
        """Dropout outside the model, so that sampling and scoring see the same mask."""
        rate = self.settings.feature_dropout
        streams = tuple(dropout(stream, rate) for stream in videos.streams)
        return replace(videos, streams=streams, original=videos)

    def _baseline(self, videos: Videos, clips: Sequence[str], rewards: np.ndarray) -> np.ndarray:
        if self.settings.baseline == "samples":
            return (rewards.sum(1, keepdims=True) - rewards) / (rewards.shape[1] - 1)
        with torch.no_grad():
            return self.rewards(clips, greedy(self.model.decoder(videos), self.max_words))[:, None]

    def _log_probs(self, videos: Videos, captions: Captions) -> Tensor:
        """(N,), among the words that sampling may draw."""
        mask = captions.mask
        logits = ban_markers(self.model.word_logits(videos, captions), position=1)
        logits = logits / self.settings.temperature
        losses = cross_entropy(logits, captions.words[mask], reduction="none")
        words = losses.new_zeros(mask.shape).masked_scatter(mask, -losses)
        return words[:, : self.max_words].sum(1)  # An EOS past the limit was forced, not drawn.

    @cached_property
    def _training_cider(self) -> CiderD:
        return CiderD(
            {clip: [(*c.words, EOS) for c in captions] for clip, captions in self.train.items()}
        )


OBJECTIVES: dict[Stage, type[Objective]] = {
    "pos": TagLikelihood,
    "xe": WordLikelihood,
    "scst": SelfCritical,
}
