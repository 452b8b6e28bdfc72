"""The networks of the learned metrics. Fetching them imports no torch, and loading no network."""

from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from posvc.downloads.hub_folder import CONFIG, HubFolder, read_json
from posvc.errors import PosvcError
from posvc.machine.gpus import gpu_works
from posvc.settings.learned import BertScore, LearnedMetric

_TOKENIZERS = ("tokenizer.json", "vocab.txt", "vocab.json", "spiece.model", "spm.model")
_PROCESSORS = ("preprocessor_config.json", "processor_config.json")
_EXTRAS = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "merges.txt")
_PAIRED_ENCODERS = ("clip", "siglip")
_CURE = "The folder must hold what save_pretrained writes for the model and for its processor."


def fetch_checkpoint(metric: LearnedMetric) -> None:
    _check_packages(metric)
    if not metric.local_path:
        _on_hub(metric).fetch()
    _find(metric)


def load_checkpoint(
    metric: LearnedMetric, reader: dict[str, Any], **config: Any
) -> tuple[Any, Any]:
    """The network, on the GPU if one works, and its tokenizer or processor with `reader` set."""
    _check_packages(metric)
    folder = _find(metric)
    import torch
    import transformers

    # Its report of unused weights, such as a language model's head, would alarm for no reason.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    offline: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
    try:
        processor = transformers.AutoProcessor.from_pretrained(folder, **reader, **offline)
        network, report = transformers.AutoModel.from_pretrained(
            folder, dtype=torch.float32, output_loading_info=True, **config, **offline
        )
    except Exception as error:  # A wrong file can make the library raise nearly anything.
        reason = str(error).strip().partition("\n")[0]
        raise PosvcError(f"Cannot load {folder} for {metric.name} ({reason}). {_CURE}") from error
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise PosvcError(f"{folder} lacks weights that {metric.name} needs: {missing[0]}. {_CURE}")
    return network.requires_grad_(False).to("cuda" if gpu_works() else "cpu"), processor


def _find(metric: LearnedMetric) -> Path:
    folder = metric.local_path or _on_hub(metric).find()
    if folder is None:
        raise PosvcError(
            f"{metric.model}, which {metric.name} needs, has not been downloaded. The workflow "
            f"fetches it on a machine with a network. {_on_hub(metric).instructions}"
        )
    _check(metric, folder)
    return folder


def _on_hub(metric: LearnedMetric) -> HubFolder:
    if metric.model.count("/") > 1 or metric.model.startswith(("/", ".", "~")):
        raise PosvcError(f"There is no folder {metric.model}. Correct the model of {metric.name}.")
    return HubFolder(metric.model, partial(_check, metric), True, _parts(metric), _EXTRAS)


def _parts(metric: LearnedMetric) -> tuple[tuple[str, ...], ...]:
    return (_TOKENIZERS,) if isinstance(metric, BertScore) else (_TOKENIZERS, _PROCESSORS)


def _check(metric: LearnedMetric, folder: Path) -> None:
    config = read_json(folder / CONFIG)
    layers = config.get("num_hidden_layers") or config.get("n_layers")
    if not isinstance(metric, BertScore):
        if config.get("model_type") not in _PAIRED_ENCODERS:
            raise PosvcError(f"{metric.model} is not CLIP or SigLIP. Give {metric.name} one.")
    elif not layers or config.get("is_encoder_decoder"):
        raise PosvcError(f"{metric.model} is no encoder such as BERT. Give {metric.name} one.")
    elif metric.layer > layers:
        raise PosvcError(
            f"{metric.model} has {layers} layers, and BERTScore's layer is {metric.layer}. Set the "
            "one that suits it, such as 10 for roberta-base or 9 for bert-base-uncased."
        )
    # Without its files, transformers makes a tokenizer that knows no words, and says nothing.
    for names in _parts(metric):
        if not any((folder / name).is_file() for name in names):
            raise PosvcError(f"{folder} has no {names[0]}, which {metric.name} needs. {_CURE}")


def _check_packages(metric: LearnedMetric) -> None:
    if not (find_spec("transformers") and find_spec("sentencepiece")):
        raise PosvcError(f"{metric.name} needs more: pip install transformers sentencepiece")
