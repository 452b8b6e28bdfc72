"""What a model folder, which may come from a stranger, may do only if the user agrees."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from posvc.errors import PosvcError
from posvc.models.folder.layout import FAMILY_FILE
from posvc.settings.backbones import BackboneSettings


@dataclass(frozen=True)
class Consent:
    trust_code: bool
    allow_download: bool = False
    in_config: bool = False  # it comes from an experiment, and not from a command or a program

    def check_family(self, run: Path) -> None:
        """Before the run's own family is imported."""
        self._check_code(run, f"its own model family, {FAMILY_FILE}")

    def check_backbone(self, folder: Path, backbone: BackboneSettings) -> None:
        if backbone.type == "custom":
            self._check_code(folder, f"the custom backbone {backbone.model}")

    def check_download(
        self, folder: Path, backbone: BackboneSettings, known: Iterable[BackboneSettings]
    ) -> None:
        """The downloads of the `known` backbones, which a config names, need no consent."""
        if not self.allow_download and _source(backbone) not in map(_source, known):
            source = backbone.weights_url or f"the {backbone.type} model {backbone.model}"
            raise PosvcError(
                f"{folder} needs a download that it chose itself: {source}. "
                f"If you agree, add {self._spelt('allow_download')}."
            )

    def _check_code(self, folder: Path, code: str) -> None:
        if not self.trust_code:
            raise PosvcError(
                f"{folder} needs {code}, which is code. "
                f"If you trust it, add {self._spelt('trust_code')}."
            )

    def _spelt(self, key: str) -> str:
        if self.in_config:
            return f"'{key}: true' to the experiment"
        return f"--{key.replace('_', '-')} ({key}=True in Python)"


def _source(backbone: BackboneSettings) -> object:
    return backbone.type, backbone.model, backbone.weights_url
