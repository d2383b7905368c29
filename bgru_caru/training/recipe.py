"""The rules by which `auto` suits its settings to the data. None looks at a score."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bgru_caru.errors import InputError
from bgru_caru.pretrained.encoder import ENGLISH
from bgru_caru.pretrained.english import read_words
from bgru_caru.runtime.defaults import MULTILINGUAL_VECTORS, PRETRAINED
from bgru_caru.runtime.settings import Settings, given
from bgru_caru.runtime.tokenizer import split_words

_SAMPLE, _COMMON_WORDS = 2_000, 12_000
# From so many rows, a new network on the pretrained vectors, held back harder, does better.
_MANY_ROWS = 30_000


@dataclass(frozen=True)
class Shape:
    rows: int
    length: float  # a text's tokens, on average
    latin: bool  # whether most tokens that begin with a letter begin with a Latin one
    english: bool  # whether most of those are common English words

    @classmethod
    def of(cls, *parts: Sequence[str]) -> Shape:
        rows = sum(map(len, parts))
        sample = split_words(text for part in parts for text in part[:: rows // _SAMPLE + 1])
        words = [word for own in sample for word in own if word[0].isalpha()]
        latin = sum(unicodedata.name(word[0], "").startswith("LATIN") for word in words)
        common = sum(map(set(read_words()[:_COMMON_WORDS]).__contains__, words))
        length = sum(map(len, sample)) / len(sample)
        return cls(rows, length, 2 * latin >= len(words), 2 * common >= len(words))


def choose(
    shape: Shape, chosen: dict[str, Any], cross_fit: bool = False, taught: bool = False
) -> Settings:
    """Whatever is chosen, and not None, stays. `taught` is by a frozen encoder."""
    chosen = given(chosen)
    # Each doubling makes the steps fewer and more efficient, which only many rows can afford.
    doublings = sum(shape.rows >= rows for rows in (300, 30_000, 150_000))
    rule: dict[str, Any] = {"batch_size": 16 * 2**doublings}
    # Sentences are read side by side, and so in few steps.
    if shape.length > 200 and "bgru_cell" not in chosen:
        rule["network"] = "caru"
    if shape.rows * shape.length > 2_000_000:
        rule["units"] = 256
    # It doubles the time, and has been seen to pay only on short texts, and not very many.
    if shape.rows > 300_000 or shape.length > 60:
        rule["adversarial"] = 0.0
    # All rows then judge an epoch, which leaves little noise to wait out.
    if cross_fit:
        rule |= {"patience": 1, "epoch_steps": 30}
    if not shape.latin:
        rule["vectors"] = MULTILINGUAL_VECTORS
    if chosen.get("vectors") == "none":  # Random vectors have nothing to keep.
        rule["vector_rate"] = 1.0
    # The probe that it starts from bears little noise, and a teacher's answers need none.
    gentle = {"network": PRETRAINED["network"], "dropout": 0.1, "adversarial": 0.05} | rule
    # On a few long texts, what it knows is worth the time that it takes to read them whole.
    if shape.length <= 1_000 and shape.rows * shape.length <= 500_000:
        gentle["network"] = PRETRAINED["network"]
    if taught:
        gentle |= {"batch_size": max(rule["batch_size"], 64), "adversarial": 0.0, "epochs": 3}
    pretrained = Settings.of(**gentle | chosen)
    if pretrained.fits_pretrained and (taught or shape.rows < _MANY_ROWS):
        return pretrained
    return Settings.of(**rule | chosen)


def choose_encoder(name: str, texts: Sequence[str]) -> str | None:
    """The source that `auto`, `none` or `hf:SOURCE` stands for."""
    if name == "auto":
        name = ENGLISH if Shape.of(texts).latin else "none"
    if name != "none" and not name.startswith("hf:"):
        raise InputError(f"Unknown encoder {name!r}. Choose auto, none, hf:REPO or hf:FOLDER.")
    return None if name == "none" else name.removeprefix("hf:")


def describe(shape: Shape, settings: Settings) -> str:
    return (
        f"For {shape.rows:,} texts of about {shape.length:.0f} tokens, mostly "
        f"{'' if shape.latin else 'not '}in Latin script, auto takes "
        f"{'the pretrained ' * settings.fits_pretrained}{settings.network} with "
        f"{settings.units} units, batches of {settings.batch_size}, {settings.optimizer} at "
        f"{settings.learning_rate:g}, and adversarial={settings.adversarial:g}."
    )
