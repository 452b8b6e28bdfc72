"""Files that are downloaded once, verified, and then read with no network."""

import os
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from posvc.downloads.checksums import other_checksum, verify
from posvc.errors import PosvcError
from posvc.files import digest, expand_home


def home() -> Path:
    return expand_home(os.environ.get("POSVC_HOME") or "~/.cache/posvc")


@dataclass(frozen=True)
class Download:
    url: str
    checksum: str | None = None

    @property
    def path(self) -> Path:
        # Many files are called model.pt, so each address has a folder of its own.
        name = PurePosixPath(urlsplit(self.url).path).name or "download"
        return home() / "downloads" / digest(self.url, 8) / name

    @property
    def instructions(self) -> str:
        return f"Get {self.url} on any machine and save it as {self.path}."

    def find(self) -> Path | None:
        """The verified file, if it has been downloaded."""
        return self.fetch() if self.path.exists() else None

    def fetch(self) -> Path:
        """Download the file unless it is there, and verify it either way."""
        if not self.path.exists():
            try:
                self._download()
            except OSError as error:
                raise PosvcError(
                    f"Cannot download {self.path.name} ({error}). Run the same command again to "
                    f"go on from where it stopped.\n{self.instructions}"
                ) from error
        verify(self.path, self.checksum, f"Delete it. {self.instructions}")
        return self.path

    def _download(self) -> None:
        from filelock import FileLock

        from posvc.downloads.transfer import download

        arrived = self.path.with_name(f"{self.path.name}.unverified")
        arrived.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{self.path}.lock"):  # Two runs would add to the same partial file.
            if self.path.exists():
                return
            download(self.url, arrived)
            if found := other_checksum(arrived, self.checksum):
                arrived.unlink()
                raise OSError(f"what arrived has the checksum {found}, not {self.checksum}")
            arrived.replace(self.path)
