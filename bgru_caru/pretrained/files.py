"""Vectors from a word2vec file, binary or text, from a GloVe text file, or from GloVe 6B."""

import tempfile
import zipfile
import zlib
from pathlib import Path

import numpy as np

from bgru_caru.data.downloads import Download, has_checksum
from bgru_caru.errors import InputError, require_gensim
from bgru_caru.pretrained.cache import Table, cached, file_key
from bgru_caru.pretrained.source import Vectors, canonical

_LONGEST_LINE = 1 << 20
# GloVe 6B (Pennington, Socher and Manning, 2014), which Zhang et al. start from.
GLOVE_NAMES = [f"glove.6B.{size}d" for size in (50, 100, 200, 300)]
GLOVE = Download(
    "https://nlp.stanford.edu/data/glove.6B.zip",
    has_checksum("617afb2fe6cbd085c235baf7a465b96f4112bd7f7ccb2b2cbd649fed9cbcf2fb"),
)


def load_file(path: Path) -> Vectors:
    return Vectors(*cached(file_key(path), lambda: read_table(path)))


def read_table(path: Path) -> Table:
    require_gensim("Reading a file of word vectors")
    from gensim import models, utils

    try:
        with utils.open(path.resolve(), "rb") as file:
            first, second = (file.readline(_LONGEST_LINE).split() for _ in range(2))
        has_header = len(first) == 2 and all(field.isdigit() for field in first)
        is_text = _is_text_row(second if has_header else first)
        if not has_header and not is_text:
            raise ValueError("its first line is neither a header nor a word with its numbers")
        read = models.KeyedVectors.load_word2vec_format(
            path.resolve(), binary=not is_text, no_header=not has_header, unicode_errors="replace"
        )
        if not read.vectors.size or not np.isfinite(read.vectors.sum(dtype=np.float64)):
            raise ValueError("it is empty, or some of its numbers aren't finite")
    except (ValueError, EOFError, OSError, MemoryError, zlib.error) as error:
        raise InputError(
            f"Can't read {path} as word vectors: {str(error)[:200]}. Give --vectors a word2vec "
            "file (binary or text) or a GloVe text file. Save a gensim model with "
            "save_word2vec_format first."
        ) from error

    # Texts are lower-cased. A word's own lower-case vector wins, else its commonest spelling's.
    rows: dict[str, int] = {}
    for word, row in read.key_to_index.items():
        if word is not None and (word == canonical(word) or canonical(word) not in rows):
            rows[canonical(word)] = row
    kept = list(rows.values())
    return list(rows), read.vectors if kept == list(range(len(read))) else read.vectors[kept]


def _is_text_row(fields: list[bytes]) -> bool:
    try:
        return len([float(field) for field in fields[1:]]) > 1
    except ValueError:
        return False


def load_glove(name: str, data_dir: Path) -> Vectors:
    unpacked = data_dir / f"{name}.txt"
    if unpacked.exists():
        return load_file(unpacked)

    def build() -> Table:
        require_gensim("Reading GloVe")  # before its long download
        with (
            zipfile.ZipFile(GLOVE.fetch(data_dir)) as archive,
            tempfile.TemporaryDirectory() as folder,
        ):
            return read_table(Path(archive.extract(unpacked.name, folder)))

    return Vectors(*cached([GLOVE.url, name], build))
