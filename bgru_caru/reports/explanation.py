"""The words and sentences behind one answer."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from bgru_caru.data.private import masked
from bgru_caru.reports.pages import render

# Colours are relative to the strongest score, or to this if all are weaker.
_FULL_SCORE = 0.5


@dataclass(frozen=True)
class Span:
    """A word or a sentence, at `start:end` of its text.

    Attributes:
        score: What it adds to the label's log-odds. Below zero it speaks against the label.
        attention: Its share of the attention, α. The CARU models have none.
    """

    text: str
    start: int
    end: int
    score: float
    attention: float | None


@dataclass(frozen=True, repr=False)
class Explanation:
    text: str
    label: str
    confidence: float  # the label's probability
    words: list[Span]
    sentences: list[Span]

    @property
    def keywords(self) -> list[str]:
        """The words with more than an even share of the attention, the most first."""
        above = [word for word in self.words if (word.attention or 0) * len(self.words) > 1]
        above.sort(key=lambda word: -(word.attention or 0))
        return list(dict.fromkeys(word.text for word in above))

    def strongest(
        self, sign: int, spans: Sequence[Span] | None = None, most: int = 5
    ) -> list[Span]:
        """The words, or other spans, that speak most for (1) or against (−1) the label."""
        spans = self.words if spans is None else spans
        least = max((abs(span.score) for span in spans), default=0) / 20
        ranked = sorted(spans, key=lambda span: -sign * span.score)[:most]
        return [span for span in ranked if sign * span.score > least]

    def pieces(self) -> Iterator[tuple[str, Span | None, float]]:
        """The whole text in order: each stretch, its word if it is one, and a strength in ±1."""
        full = max([_FULL_SCORE, *(abs(word.score) for word in self.words)])
        at = 0
        for word in self.words:
            if word.start > at:
                yield self.text[at : word.start], None, 0
            yield self.text[max(word.start, at) : word.end], word, word.score / full
            at = max(word.end, at)
        yield self.text[at:], None, 0

    def masked(self) -> Explanation:
        """With what looks private hidden, in the text and in its words and sentences."""
        text = masked(self.text)
        words, sentences = (
            [dataclasses.replace(span, text=text[span.start : span.end]) for span in spans]
            for spans in (self.words, self.sentences)
        )
        return dataclasses.replace(self, text=text, words=words, sentences=sentences)

    def to_json(self) -> dict[str, Any]:
        return {**dataclasses.asdict(self), "keywords": self.keywords}

    def __repr__(self) -> str:
        words = ", ".join(f"{word.text!r} {word.score:+.2f}" for word in self.strongest(1))
        return f"<Explanation of {self.label!r} ({self.confidence:.0%}): {words}>"

    def _repr_html_(self) -> str:
        return render("notebook.html", explanation=self)
