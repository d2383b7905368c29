"""How a text becomes tokens, as data. The graph and the runtime each only apply it.

A model keeps the rules that it was trained with. After the last step, blanks part the tokens.
"""

import dataclasses
import functools
import itertools
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import msgspec
import numpy as np
import re2

NUMBER = "00000"
# No text can spell this, because brackets stand alone.
END = "[end]"
# A run of so many digits may be a code. A shorter one is a word, and a longer one never is.
CODE_DIGITS = range(5, 9)
BREAK_TAGS = r"<br ?/?>|</?p>"


@dataclass(frozen=True)
class Step:
    """One change to a text.

    Attributes:
        action: `replace` puts the replacement for each match of an RE2 pattern, `fold` puts the
            table's spelling for each character beyond ASCII, and `lower` puts ASCII in lower case.
        for_sentences: Whether it applies only when the ends of sentences are marked.
    """

    action: Literal["replace", "fold", "lower"]
    pattern: str = ""
    replacement: str = ""
    table: dict[str, str] = dataclasses.field(default_factory=dict)
    for_sentences: bool = False


@dataclass(frozen=True)
class TextRules:
    """`codes` are the runs of digits that the steps keep as words."""

    steps: list[Step]
    codes: list[str]

    @classmethod
    def from_json(cls, stored: Any) -> TextRules:
        return msgspec.convert(stored, cls)

    def to_json(self) -> dict[str, Any]:
        return msgspec.to_builtins(self)

    def steps_for(self, sentences: bool) -> list[Step]:
        return [step for step in self.steps if sentences or not step.for_sentences]


# Scripts that put no spaces between words are read a character at a time.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\x{30FC}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_STANDS_ALONE = "|".join(
    [
        r"(?:n't|'s|'re|'ve|'ll|'d|'m)\b",  # as GloVe and the treebank split English
        r"\.\.\.",
        r"[\x{1F1E6}-\x{1F1FF}]{2}",  # a flag
        rf"[\p{{P}}\p{{S}}\x{{1F000}}-\x{{1FAFF}}{_UNSPACED}][\p{{M}}]*",
    ]
)
# Control characters, free once blanks are gone, mark a number, and what ends a sentence or doesn't.
_DIGITS, _ENDS, _GOES_ON = "\x1d", "\x1e", "\x1f"
_ABBREVIATIONS = (
    "mrs?|ms|dr|prof|st|mt|jr|sr|sgt|lt|capt|col|gen|vs|etc|vol|approx|inc|ltd|[a-hj-z]"
)
_ABBREVIATED = rf"((?:^|[\s.(\"“{_GOES_ON}{_ENDS}])(?:{_ABBREVIATIONS}) ?\.)\s+"
_CLOSERS = r"""["'”’)\]»」』]*"""
_SENTENCE_END = (
    rf"[.!?؟۔](?: ?[.!?])*{_CLOSERS}\s"
    rf"|(?:[。।॥]|[{_UNSPACED}][\p{{M}}]*{_CLOSERS}[!?])[。।॥!?]*{_CLOSERS}"
)


def current_rules(codes: Iterable[str] | None = ()) -> TextRules:
    """What a new model is trained with. None keeps every number that could be a code."""
    known = sorted(codes or ())
    # An account or phone number must not become a word of the vocabulary.
    least = CODE_DIGITS.stop if codes is None else CODE_DIGITS.start
    numbers = [replace(rf"[\p{{Nd}}]{{{least},}}", f" {NUMBER} ")]
    if codes is None:
        numbers.append(replace(rf"[\p{{Nd}}]{{{CODE_DIGITS.start},}}", r" \0 "))
    elif known:
        numbers = [
            replace(numbers[0].pattern, rf" {_DIGITS}\0 "),
            replace(f"{_DIGITS}({'|'.join(known)}) ", r"\1 "),
            replace(rf"{_DIGITS}[\p{{Nd}}]+", NUMBER),
        ]
    steps = [
        Step("lower"),
        replace(BREAK_TAGS + r"|\x{2029}", "\n\n"),
        Step("fold", table=folding()),
        replace(r"[\x00-\x09\x0B-\x1F\x7F]", " "),
        # Other programs leave a dot above the i when they put İ in lower case.
        replace(r"i\x{0307}+", "i"),
        *numbers,
        # One line break is only a wrapped line.
        replace(r"\n\s*\n", _ENDS, for_sentences=True),
        # "j. r. r." takes two rounds, because each match uses up the space before the next.
        *[replace(_ABBREVIATED, rf"\1{_GOES_ON}", for_sentences=True)] * 2,
        replace(_SENTENCE_END, rf"\0{_ENDS}", for_sentences=True),
        replace("[“”„]", '"'),
        replace(_STANDS_ALONE, r" \0 "),
        replace(_GOES_ON, " ", for_sentences=True),
        replace(_ENDS, f" {END} ", for_sentences=True),
    ]
    return TextRules(steps, known)


def replace(pattern: str, replacement: str, for_sentences: bool = False) -> Step:
    """Each `\\p{…}`, which must be in brackets, is spelled out, because RE2s differ in Unicode."""
    pattern = re.sub(r"\\p\{\w+\}", lambda name: _named(name[0]), pattern)
    return Step("replace", pattern, replacement, for_sentences=for_sentences)


def folded(word: str) -> str:
    """As the rules spell its characters."""
    return (
        word.lower()
        if word.isascii()
        else "".join(folding().get(c, c.lower() if c.isascii() else c) for c in word)
    )


@functools.cache
def folding() -> dict[str, str]:
    """The plain, lower-case spelling of each character beyond ASCII that has another."""
    # The other planes have no case, no variants of width and nothing invisible.
    characters = map(chr, itertools.chain(range(0x80, 0x30000), range(0xE0000, 0xE1000)))
    return {each: plain for each in characters if (plain := _plain(each)) != each}


def _plain(character: str) -> str:
    category = unicodedata.category(character)
    if category in ("Cn", "Co", "Cs"):
        return character
    if category[0] == "Z" or category == "Cc" or character == "\u200b":
        return " "
    # What changes no meaning: joiners, direction marks and soft hyphens; variation selectors and
    # skin tones; and Arabic's stretching stroke.
    code = ord(character)
    if category == "Cf" or 0xFE00 <= code <= 0xFE0F or 0x1F3FB <= code <= 0x1F3FF or code == 0x640:
        return ""
    # Which i a Turkish capital I stands for can't be told from the text, so they are all one.
    if character in "ıİ":
        return "i"
    if character in "‘’ʼ":
        return "'"
    # Half-width kana write the voicing as a character of its own, so all kana do.
    if 0x3040 <= code <= 0x30FF and category[0] == "L":
        return unicodedata.normalize("NFKD", character)
    plain = unicodedata.normalize("NFKC", character)
    # ™, ½, ² and ´ would run into the word beside them.
    variant = unicodedata.decomposition(character).startswith(("<wide>", "<narrow>", "<small>"))
    if plain.startswith(" ") or (category in ("So", "Sm", "Sc", "No") and not variant):
        plain = character
    plain = unicodedata.normalize("NFC", plain.casefold())
    return plain if plain == character else "".join(map(_plain, plain))


def members(codes: Iterable[int]) -> str:
    """These code points, as ranges to put in a pattern's brackets."""
    own = np.unique(np.fromiter(codes, int))
    runs = np.split(own, np.flatnonzero(np.diff(own) > 1) + 1)
    return "".join(rf"\x{{{run[0]:X}}}-\x{{{run[-1]:X}}}" for run in runs)


@functools.cache
def _named(name: str) -> str:
    return members(
        map(ord, b"".join(re2.findall(f"{name}+".encode(), _every_character())).decode())
    )


@functools.cache
def _every_character() -> bytes:
    codes = itertools.chain(range(0xD800), range(0xE000, 0x40000), range(0xE0000, 0xE1000))
    return "".join(map(chr, codes)).encode()
