"""Warnings about training that is bound to fail, and about a model whose training did."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from posvc.datasets.clips import Clip
from posvc.settings.load import Study

FEW_CLIPS = 200  # 53 clips of MSVD teach next to nothing, and 650 of MSR-VTT teach a model to see
ALIKE_SHARE = 0.75
FEWEST_ALIKE = 3
CURE = (
    "Fine-tune a pretrained model with 'tables: few-clips', or add 'start_from:' with the folder "
    "of a model that was trained on more clips (docs/fine-tuning.md)"
)


def few_clips_warning(study: Study, clips: Iterable[Clip]) -> str | None:
    """The demo's shapes are learnt from few clips."""
    names = [name for name, each in study.trained.items() if each.from_nothing]
    count = sum(clip.split == "train" for clip in clips)
    if count >= FEW_CLIPS or not names or study.settings.format == "demo":
        return None
    return (
        f"{study.name} has {count:,} training clips, and {_listed(names)} would learn from nothing "
        f"else. With fewer than {FEW_CLIPS}, expect captions that ignore the video. {CURE}."
    )


def overridden_warning(study: Study) -> str | None:
    """An ablation, say, keeps the setting that it is about."""
    if not study.overridden:
        return None
    kept = (f"{name} keeps {' and '.join(keys)}" for name, keys in study.overridden.items())
    return (
        f"Some of your settings for {study.name} do not reach experiments that are defined by "
        f"another value: {'; '.join(kept)}. To change one, set it in that experiment's "
        "'architecture'."
    )


def one_caption_warning(dataset: str, model: str, results: Iterable[Path]) -> str | None:
    """`results` are the model's files of captions. A small dataset needs all splits to tell."""
    counts = Counter(each["caption"] for file in results for each in json.loads(file.read_bytes()))
    ((caption, count),) = counts.most_common(1)
    if count < max(FEWEST_ALIKE, ALIKE_SHARE * counts.total()):
        return None
    return (
        f"{model} says {caption[:100]!r} for {count:,} of {counts.total():,} clips of {dataset}, "
        f"so it hardly looks at the video. {CURE}, or train for longer or on more clips."
    )


def _listed(names: Sequence[str]) -> str:
    shown = [*names[:3], f"{len(names) - 3} more"] if names[4:] else names
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))
