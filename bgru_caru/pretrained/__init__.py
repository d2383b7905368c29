"""The sources of word vectors, by the names that `--vectors` takes."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from bgru_caru.errors import InputError
from bgru_caru.pretrained import english, files, word2vec
from bgru_caru.pretrained.source import JoinedVectors, Vectors
from bgru_caru.runtime.defaults import ENGLISH_VECTORS
from bgru_caru.runtime.settings import Settings
from bgru_caru.seeds import derive_seed


def load_vectors(settings: Settings, texts: Iterable[list[str]], data_dir: Path) -> Vectors:
    """`texts` are the training texts' words, which only `word2vec` reads."""
    name, size = settings.vectors, settings.embedding_size
    if name == "none":
        return Vectors([], np.zeros((0, size), np.float32))
    if name == ENGLISH_VECTORS:
        return english.EnglishVectors(size)
    if name == "word2vec":
        return word2vec.learn_vectors(texts, size, derive_seed(settings.seed, name))
    if name in files.GLOVE_NAMES:
        return files.load_glove(name, data_dir)
    if name.startswith("hf:"):
        from bgru_caru.pretrained import hub

        sources = [hub.load_hub(source, size, data_dir) for source in hub_sources(name)]
        return sources[0] if len(sources) == 1 else JoinedVectors(sources, size)
    if (path := Path(name).expanduser()).is_file():
        return files.load_file(path)
    raise InputError(
        f"Unknown vectors {name!r}: there is no such file. Choose english, hf:REPO, "
        f"{', '.join(files.GLOVE_NAMES)}, word2vec, none, or the path of a word2vec or GloVe file."
    )


def public_name(name: str) -> str:
    """The name without the folders of this machine, which an export has no business with."""
    if not name.startswith("hf:"):
        return _last_part(name)
    return "+".join(f"hf:{_last_part(source)}" for source in hub_sources(name))


def hub_sources(name: str) -> list[str]:
    return name.removeprefix("hf:").split("+hf:")


def _last_part(location: str) -> str:
    path = Path(location).expanduser()
    return path.name if path.exists() else location
