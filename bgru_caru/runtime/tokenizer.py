"""Applies a model's text rules without TensorFlow.

RE2 is slow to call from Python. So a text is cut into chunks, about a word each, where no rule can
see across the cut. Only the chunks that are new go through the rules, all in one string.
"""

import functools
import itertools
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import re2

from bgru_caru.runtime.text_rules import Step, TextRules, current_rules

# A chunk starts at a letter or digit after a space, and at a letter of a script with no spaces.
_LETTER, _UNSPACED = r"[^\W_\u0640]", "\u0e01-\u0e30\u3041-\u3096\u30a1-\u30fa\u4e00-\u9fff"
_CHUNKS = re.compile(rf"(?s).[^ {_UNSPACED}]*+(?: (?!{_LETTER})[^ {_UNSPACED}]*+)*+ ?").findall
# No UTF-8 has this byte, so no pattern matches it. The space lets a chunk start as a text does.
_BETWEEN = b"\xff "
_BYTES_OF_AN_ENTRY, _BYTES_OF_A_CHARACTER = 350, 20
_TEXTS_AT_ONCE = 512


class Memo[Result]:
    """Remembers what a function gives for each string, in about so many bytes.

    When it is full it starts afresh. Nothing is ever taken out of a dict that another thread may be
    reading, so it needs no lock.
    """

    def __init__(
        self, compute: Callable[[list[str]], Iterable[Result]], most_bytes: int = 48_000_000
    ) -> None:
        self._compute, self._most_bytes = compute, most_bytes
        self._known: dict[str, Result] = {}
        self._bytes = 0

    def lookup(self, groups: Iterable[Iterable[str]]) -> Callable[[str], Result]:
        """A function that gives the result for any of these strings."""
        known = self._known
        # Sorted, because a set's order differs between processes, and training numbers its tokens.
        if missing := sorted(set().union(*groups).difference(known)):
            known.update(zip(missing, self._compute(missing), strict=True))
            self._bytes += _BYTES_OF_AN_ENTRY * len(missing)
            self._bytes += _BYTES_OF_A_CHARACTER * sum(map(len, missing))
            if self._bytes > self._most_bytes:
                self._known, self._bytes = {}, 0
        return known.__getitem__


class Tokenizer:
    """With `sentences`, `END` stands wherever a sentence or a paragraph ends."""

    def __init__(self, rules: TextRules, sentences: bool = False) -> None:
        self._sentences = sentences
        self._steps = list(map(_compiled, rules.steps_for(sentences)))

    def split(self, texts: Iterable[str]) -> Iterator[list[str]]:
        """Each text's tokens."""
        # Interned, so that many texts cost a pointer for each token and not a string.
        memo = Memo(lambda chunks: (list(map(sys.intern, own)) for own in self.tokens(chunks)))
        texts = iter(texts)
        while chunks := list(map(self.chunks, itertools.islice(texts, _TEXTS_AT_ONCE))):
            tokens = memo.lookup(chunks)
            yield from (list(itertools.chain.from_iterable(map(tokens, own))) for own in chunks)

    def chunks(self, text: str) -> list[str]:
        """The text's tokens are theirs, one after another."""
        # Only the rules for sentences and for tags see across a space.
        if not self._sentences and text.isascii() and "<" not in text:
            return text.split(" ")
        return _CHUNKS(text)

    def tokens(self, chunks: Sequence[str]) -> list[list[str]]:
        """Each chunk's, or each text's."""
        data = _BETWEEN.join(map(_as_utf8, chunks))
        for step in self._steps:
            data = step(data)
        return [own.decode().split() for own in data.split(_BETWEEN[:1])][: len(chunks)]


def split_words(texts: Iterable[str], sentences: bool = False) -> list[list[str]]:
    """Each text's tokens, by the rules of a new model."""
    return list(Tokenizer(current_rules(), sentences).split(texts))


def _as_utf8(text: str) -> bytes:
    """A lone surrogate becomes what its bytes become in the graph."""
    data = text.encode(errors="surrogatepass")
    return data if text.isascii() else data.decode(errors="replace").encode()


def _compiled(step: Step) -> Callable[[bytes], bytes]:
    if step.action == "lower":
        return bytes.lower
    if step.action == "fold":
        return functools.partial(_folded, str.maketrans(step.table))
    options = re2.Options()
    options.log_errors = False
    # Literal parts, with the number of a group between each two.
    parts: list[Any] = re.split(rb"\\(\d)", step.replacement.encode())
    groups = list(map(int, parts[1::2]))
    try:
        pattern = re2.compile(step.pattern.encode(), options)
    except re2.error as error:
        raise ValueError(f"a text rule is no pattern: {error}") from error
    template = b"%b".join(part.replace(b"%", b"%%") for part in parts[::2])
    if max(groups, default=0) > pattern.groups:
        raise ValueError(f"a rule's replacement names a group that it lacks: {step.replacement!r}")

    def replace(data: bytes) -> bytes:
        # RE2's own `sub` parses the replacement afresh at each match.
        changed: list[bytes] = []
        end = 0
        for match in pattern.finditer(data):
            start, stop = match.span()
            changed += data[end:start], template % tuple([match[i] for i in groups])
            end = stop
        return b"".join([*changed, data[end:]]) if changed else data

    return replace


def _folded(table: dict[int, str], data: bytes) -> bytes:
    if data.replace(_BETWEEN, b"").isascii():
        return data
    return data.decode(errors="surrogateescape").translate(table).encode(errors="surrogateescape")
