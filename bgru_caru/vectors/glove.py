"""GloVe 6B (Pennington, Socher and Manning, 2014), the vectors that Zhang et al. used."""

import tempfile
import zipfile
from pathlib import Path

from bgru_caru.storage.downloads import Download, has_checksum
from bgru_caru.vectors.cache import Table, cached
from bgru_caru.vectors.files import load_file, read_table
from bgru_caru.vectors.source import Vectors

NAMES = [f"glove.6B.{size}d" for size in (50, 100, 200, 300)]
ARCHIVE = Download(
    "https://nlp.stanford.edu/data/glove.6B.zip",
    has_checksum("617afb2fe6cbd085c235baf7a465b96f4112bd7f7ccb2b2cbd649fed9cbcf2fb"),
)


def load_glove(name: str, data_dir: Path) -> Vectors:
    unpacked = data_dir / f"{name}.txt"
    if unpacked.exists():
        return load_file(unpacked)

    def build() -> Table:
        with (
            zipfile.ZipFile(ARCHIVE.fetch(data_dir)) as archive,
            tempfile.TemporaryDirectory() as folder,
        ):
            return read_table(Path(archive.extract(unpacked.name, folder)))

    return Vectors(*cached([ARCHIVE.url, name], build))
