"""What looks private in a text, and so is never counted or shipped."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bgru_caru.text.words import each_text_words

_MAY_BE_PRIVATE = re.compile("[0-9@]")
_PRIVATE = re.compile(
    r"""
      (?<![\w.+-]) [\w.+-]{1,64} @ [\w-]{1,63} (?: \. [\w-]{1,63} ){1,8}  # an e-mail address
    | (?<![\w+/-]) (?= [\w+/-]{0,99} [a-z] \d+ [a-z] ) [\w+/-]{12,}        # a key
    | \d (?: [ ()/.-]{0,2} \d ){8,}                                      # a card or phone number
    """,
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)


def without_private(text: str) -> str:
    return _PRIVATE.sub(" ", text) if _MAY_BE_PRIVATE.search(text) else text


@dataclass(frozen=True)
class ShareableWords:
    """Each text's tokens, but for those of what looks private, which however common never count.

    They are made afresh at each pass, and so take no memory.
    """

    parts: Sequence[Sequence[str]]

    def __iter__(self) -> Iterator[list[str]]:
        return each_text_words(without_private(text) for part in self.parts for text in part)
