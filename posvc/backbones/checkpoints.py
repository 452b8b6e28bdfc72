"""Read checkpoints without running their code, and refuse those that do not fit."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from posvc.errors import PosvcError

# Where training scripts, mmaction and pytorchvideo put the weights, beside other records.
_WRAPPERS = ("state_dict", "model_state", "model")


def read_checkpoint(path: Path) -> dict[str, Tensor]:
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        content = torch.load(path, map_location="cpu", weights_only=True)
    # A damaged file can make the unpickler raise nearly anything.
    except Exception as error:
        raise PosvcError(
            f"Cannot read {path} as plain weights: it is damaged, or it holds Python objects, "
            "which posvc never unpickles. Get it again, or save the network's state_dict() alone."
        ) from error
    if isinstance(content, Mapping):
        content = next((content[key] for key in _WRAPPERS if key in content), content)
    values = list(content.values()) if isinstance(content, Mapping) else []
    if not values or not all(isinstance(value, Tensor) for value in values):
        raise PosvcError(f"{path} holds no named weights. Save the network's state_dict() in it.")
    # DataParallel puts "module." before every name.
    return {str(name).removeprefix("module."): tensor for name, tensor in content.items()}


def load_weights(
    network: nn.Module,
    weights: Mapping[str, Tensor],
    path: Path,
    name: str,
    unused: tuple[str, ...] = (),
) -> None:
    """Load `weights`, which must fit exactly, but for layers that start with one of `unused`."""
    found = {key: tensor for key, tensor in weights.items() if _matters(key, unused)}
    wanted = {key: tensor for key, tensor in network.state_dict().items() if _matters(key, unused)}
    refuse_misfit(
        path,
        name,
        missing=[key for key in wanted if key not in found],
        unknown=[key for key in found if key not in wanted],
        misshapen=[
            f"{key} {list(found[key].shape)} for {list(tensor.shape)}"
            for key, tensor in wanted.items()
            if key in found and found[key].shape != tensor.shape
        ],
    )
    network.load_state_dict(found, strict=False)


def refuse_misfit(path: Path, name: str, **faults: Sequence[str]) -> None:
    listed = [
        f"{len(keys)} {fault} ({', '.join(keys[:3])}{', ...' if len(keys) > 3 else ''})"
        for fault, keys in faults.items()
        if keys
    ]
    if listed:
        raise PosvcError(
            f"{path} is not a whole checkpoint of {name}. Its weights: {'; '.join(listed)}. "
            "Set the backbone's `weights` to the right file."
        )


def _matters(key: str, unused: tuple[str, ...]) -> bool:
    # Old files lack BatchNorm's counter, and inference does not read it.
    return not key.endswith("num_batches_tracked") and not key.startswith(unused)
