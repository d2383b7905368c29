"""Word vectors from the token-embedding table of a Hugging Face model, which is never run."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import huggingface_hub
import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16, which many tables are stored in)
import numpy as np
import safetensors
import tokenizers

from bgru_caru.errors import InputError
from bgru_caru.pretrained.cache import Table, cached, file_key
from bgru_caru.pretrained.hub_cache import hub_cache, repo_and_revision
from bgru_caru.pretrained.source import Vectors, canonical, principal_directions, unit
from bgru_caru.runtime.vocabulary import ENDING

# The root mean square of the finished table's values, chosen on MR's validation rows.
SCALE = 0.3

_TABLE_NAME = re.compile(r"word_embeddings|embed_tokens|wte|shared|^embeddings?(\.weight)?$")


class SubwordVectors(Vectors):
    """A word is the sum of its n subwords' vectors over √n, so that any word has one."""

    def __init__(self, words: list[str], table: np.ndarray, splitter: tokenizers.Tokenizer) -> None:
        # It knows "straße" where a token is "strasse". A word's own spelling wins.
        self._spellings = {canonical(word): word for word in words}
        self._spellings |= {word: word for word in words if word in self._spellings}
        super().__init__(list(self._spellings), table)
        self._splitter = splitter

    @cached_property
    def endings(self) -> dict[str, int]:
        # Tokenisers mark these in various ways, but all of them write one with no space before it.
        word = max(self.rows, key=str.isalpha, default="a")
        [before] = _split(self._splitter, [word])
        subwords = range(self._splitter.get_vocab_size(with_added_tokens=False))
        texts = self._splitter.decode_batch([[*before, subword] for subword in subwords])
        rests = (text.lstrip().removeprefix(word) for text in texts)
        return {
            ENDING + rest: subword
            for subword, rest in enumerate(rests)
            if rest and rest == canonical(rest) and all(map(_is_in_words, rest))
        }

    def subwords(self, words: Sequence[str]) -> list[list[int]]:
        spelled = [self._spellings.get(word, word) for word in words]
        return [
            [self.endings[word]] if word.startswith(ENDING) and word in self.endings else split
            for word, split in zip(words, _split(self._splitter, spelled), strict=True)
        ]


def _is_in_words(character: str) -> bool:
    return unicodedata.category(character)[0] in "LMN"


def load_hub(source: str, size: int, data_dir: Path) -> Vectors:
    """`source` is `REPO`, `REPO@REVISION`, or a folder that holds a copy of the two files."""
    tokenizer_file, weights = (
        _fetch(source, name, data_dir) for name in ("tokenizer.json", "model.safetensors")
    )
    try:
        splitter = tokenizers.Tokenizer.from_file(str(tokenizer_file))
    except Exception as error:  # The library raises nothing narrower.
        raise InputError(f"Can't read {tokenizer_file}: {error}. Delete it and rerun.") from error
    splitter.no_padding()

    def build() -> Table:
        whole = _whole_words(splitter)
        table = _read_table(weights, splitter.get_vocab_size(with_added_tokens=False))
        return list(whole), _reduce(table, list(whole.values()), size)

    key = [file_key(tokenizer_file), file_key(weights), size]
    return SubwordVectors(*cached(key, build), splitter)


def _fetch(source: str, name: str, data_dir: Path) -> Path:
    if Path(source, name).is_file():
        return Path(source, name)
    repo, revision = repo_and_revision(source)
    try:
        cache = hub_cache(repo, data_dir)
        return Path(huggingface_hub.hf_hub_download(repo, name, revision=revision, cache_dir=cache))
    except Exception as error:  # The hub's and its HTTP client's errors share no other base.
        reason = str(error.__cause__ or error).strip().partition("\n")[0].partition(". ")[0]
        raise InputError(
            f"Can't get {name} from {huggingface_hub.constants.ENDPOINT}/{repo} ({reason}). Check "
            "the name and the network, or save its tokenizer.json and model.safetensors in a "
            "folder and pass --vectors=hf:FOLDER. --vectors=none needs no download."
        ) from error


def _split(splitter: tokenizers.Tokenizer, words: Sequence[str]) -> list[list[int]]:
    """The subwords of each word as it stands after a space, without the one for "unknown"."""
    added = splitter.get_added_tokens_decoder()
    special = {subword for subword, token in added.items() if token.special}
    encodings = splitter.encode_batch([f" {word}" for word in words], add_special_tokens=False)
    return [[subword for subword in each.ids if subword not in special] for each in encodings]


def _whole_words(splitter: tokenizers.Tokenizer) -> dict[str, int]:
    """The words that are one subword, in the subwords' order, which is about that of frequency."""
    subwords = range(splitter.get_vocab_size(with_added_tokens=False))
    texts = splitter.decode_batch([[i] for i in subwords])
    words = [unicodedata.normalize("NFC", text.strip().lower()) for text in texts]
    return {
        word: subword
        for subword, word, split in zip(subwords, words, _split(splitter, words), strict=True)
        if word and split == [subword]
    }


def _read_table(weights: Path, subwords: int) -> np.ndarray:
    try:
        with safetensors.safe_open(weights, "numpy") as file:
            for name in sorted(filter(_TABLE_NAME.search, file.keys())):
                shape = file.get_slice(name).get_shape()
                if len(shape) == 2 and shape[0] >= subwords:
                    return np.asarray(file.get_tensor(name), np.float32)
    except safetensors.SafetensorError as error:
        raise InputError(f"Can't read {weights}: {error}. Delete it and rerun.") from error
    raise InputError(f"{weights} has no token-embedding table. Give --vectors a text model.")


def _reduce(table: np.ndarray, whole: list[int], size: int) -> np.ndarray:
    """Centres the table, keeps its principal directions and scales it, all as the words have it."""
    table = table - table[whole].mean(axis=0)
    # A row's length says more about how often its subword was seen than about its meaning.
    table = unit(table)
    table = table @ principal_directions(table[whole], size)
    return table * (SCALE / np.sqrt(np.square(table[whole]).mean()))
