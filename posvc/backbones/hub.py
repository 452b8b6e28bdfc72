"""Models on the Hugging Face hub, which stay in that library's own cache."""

import re
from dataclasses import dataclass
from pathlib import Path

from posvc.downloads import verify
from posvc.errors import PosvcError

WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")


@dataclass(frozen=True)
class HubFile:
    """The first of `names` that a model's repository has."""

    repository: str
    names: tuple[str, ...]

    @property
    def cached(self) -> Path | None:
        from huggingface_hub import try_to_load_from_cache

        try:
            found = [try_to_load_from_cache(self.repository, name) for name in self.names]
        except ValueError as error:
            raise PosvcError(
                f"'{self.repository}' is not the name of a model on the Hugging Face hub. "
                "Give a local file or folder as `weights`."
            ) from error
        return next((Path(path) for path in found if isinstance(path, str)), None)

    @property
    def present(self) -> bool:
        return self.cached is not None

    @property
    def instructions(self) -> str:
        from huggingface_hub.constants import HF_HUB_CACHE

        return (
            f"Run `hf download {self.repository}` on any machine, and copy that model's folder "
            f"from its Hugging Face cache into {HF_HUB_CACHE}."
        )

    def fetch(self) -> Path:
        path = self.cached or self._download()
        # The cache names a large file by the SHA-256 that the hub states for it.
        if re.fullmatch("[0-9a-f]{64}", stated := path.resolve().name):
            verify(path.resolve(), f"sha256:{stated}", "Delete it, and it is downloaded again.")
        return path

    def _download(self) -> Path:
        from huggingface_hub import hf_hub_download

        failures = []
        for name in self.names:
            try:
                return Path(hf_hub_download(self.repository, name))
            # What the hub's client raises depends on its version and its HTTP library.
            except Exception as error:
                failures.append(str(error).strip().partition("\n")[0])
        raise PosvcError(
            f"Cannot download {self.names[0]} of {self.repository} ({failures[0]}).\n"
            f"{self.instructions}"
        )
