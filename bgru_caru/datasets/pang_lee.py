"""MR (Pang and Lee, 2005) and Subj (Pang and Lee, 2004): one file of sentences for each label."""

import hashlib
import tarfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from bgru_caru.data.downloads import Download
from bgru_caru.data.examples import Dataset, Examples
from bgru_caru.errors import InputError


@dataclass(frozen=True)
class SentenceFiles:
    """An archive, or the folder that it unpacks to. Either is checked by the files inside it."""

    url: str
    folder: str
    files: dict[str, tuple[str, str]]  # name: (label, SHA-256)

    def __call__(self, data_dir: Path) -> Dataset:
        folder = data_dir / self.folder
        if folder.exists():
            contents = {path.name: path.read_bytes() for path in self._present(folder)}
            if damaged := self._damaged(contents):
                raise InputError(
                    f"{folder / damaged[0]} is missing or damaged. Remove {folder} and rerun to "
                    f"download it from {self.url}."
                )
        else:
            download = Download(self.url, lambda path: not self._damaged(self._unpack(path)))
            contents = self._unpack(download.fetch(data_dir))
        # Lines are split as bytes, because as text they could also break at 0x85.
        return Dataset(
            Examples.of(
                (line.decode("cp1252").strip(), label)
                for name, (label, _) in self.files.items()
                for line in contents[name].splitlines()
            )
        )

    def _present(self, folder: Path) -> list[Path]:
        return [folder / name for name in self.files if (folder / name).is_file()]

    def _damaged(self, contents: dict[str, bytes]) -> list[str]:
        return [
            name
            for name, (_, checksum) in self.files.items()
            if hashlib.sha256(contents.get(name, b"")).hexdigest() != checksum
        ]

    def _unpack(self, path: Path) -> dict[str, bytes]:
        contents = {}
        try:
            with tarfile.open(path) as archive:
                for member in archive:
                    name = PurePosixPath(member.name).name
                    if name in self.files and (file := archive.extractfile(member)):
                        contents[name] = file.read()
        except tarfile.TarError, EOFError, OSError, zlib.error:
            return {}
        return contents


MR = SentenceFiles(
    "https://www.cs.cornell.edu/people/pabo/movie-review-data/rt-polaritydata.tar.gz",
    "rt-polaritydata",
    {
        "rt-polarity.neg": (
            "negative",
            "4af43bf489620b498a0852c5a8c6a535155dec7985fdfea782b8f7756b957ccc",
        ),
        "rt-polarity.pos": (
            "positive",
            "d79ef14009bbf87cd6be21f91c3ea1a3cbcb73b34dfb4231aef7bbcd7677abc4",
        ),
    },
)

SUBJ = SentenceFiles(
    "https://www.cs.cornell.edu/people/pabo/movie-review-data/rotten_imdb.tar.gz",
    "rotten_imdb",
    {
        "plot.tok.gt9.5000": (
            "objective",
            "5ddc9b44dc60d64d651347fcd7bdd489b0c70661e3f768215c16eea36f51204a",
        ),
        "quote.tok.gt9.5000": (
            "subjective",
            "73a2dcf8dc3cbcc7f068a70ef9f021c86b2a8e4dac81566b7fd015b3e938f2c5",
        ),
    },
)
