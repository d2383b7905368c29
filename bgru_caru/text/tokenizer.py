"""The one tokeniser, for every script.

It is part of the saved format: `load` pairs a stored vocabulary with this code.
"""

import tensorflow as tf

from bgru_caru.layers.base import Tensor

NUMBER = "00000"
# No text can spell this, because brackets stand alone.
END = "[end]"

# What changes no meaning: joiners, direction marks and soft hyphens; variation selectors and skin
# tones; and Arabic's stretching stroke.
_INVISIBLE = r"[\p{Cf}\x{FE00}-\x{FE0F}\x{1F3FB}-\x{1F3FF}\x{0640}]+"
BREAK_TAGS = r"<br ?/?>|</?p>"
_BREAK = BREAK_TAGS + r"|\x{2029}"
_BLANK = r"[^\P{Cc}\n]|\x{200B}|[^\P{Z} ]"
# Scripts that put no spaces between words are read a character at a time.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\x{30FC}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_EMOJI = r"\x{1F000}-\x{1FAFF}"
_STANDS_ALONE = "|".join(
    [
        r"(?:n't|'s|'re|'ve|'ll|'d|'m)\b",  # as GloVe and the treebank split English
        r"\.\.\.",
        r"[\x{1F1E6}-\x{1F1FF}]{2}",  # a flag
        rf"[\p{{P}}\p{{S}}{_EMOJI}{_UNSPACED}]\p{{M}}*",
    ]
)


# Two control characters, free once blanks are gone, mark what isn't a sentence's end and what is.
_GOES_ON, _ENDS = "\x1f", "\x1e"
_ABBREVIATIONS = (
    "mrs?|ms|dr|prof|st|mt|jr|sr|sgt|lt|capt|col|gen|vs|etc|vol|approx|inc|ltd|[a-hj-z]"
)
_CLOSERS = r"""["'”’)\]»」』）]*"""
_SENTENCE_RULES = [
    # One line break is only a wrapped line.
    (r"\n\s*\n", _ENDS),
    # "j. r. r." takes two rounds, because each match uses up the space before the next.
    *[(rf"((?:^|[\s.(\"“{_GOES_ON}{_ENDS}])(?:{_ABBREVIATIONS}) ?\.)\s+", rf"\1{_GOES_ON}")] * 2,
    (rf"[.!?؟۔](?: ?[.!?])*{_CLOSERS}\s|[。！？।॥]+{_CLOSERS}", rf"\0{_ENDS}"),
]


def tokenize(texts: Tensor, sentences: bool = False) -> tuple[Tensor, Tensor]:
    """Returns the tokens of all the texts, one after another, and how many each text has.

    With `sentences`, `END` stands wherever a sentence or a paragraph ends.
    """
    texts = tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8", errors="replace")
    texts = tf.strings.regex_replace(tf.strings.lower(texts), _BREAK, "\n\n")
    # Blanks go before Unicode lower-casing, which would end a text at a NUL.
    texts = tf.strings.regex_replace(texts, _BLANK, " ")
    # That lower-casing follows the locale. Doing ASCII first, and dropping the dot that İ leaves in
    # some locales and Ì gains in others, makes them all agree.
    texts = tf.strings.lower(texts, encoding="utf-8")
    for pattern, replacement in [
        (r"([ijį])\x{0307}", r"\1"),
        (_INVISIBLE, ""),
        ("…", "..."),
        # An account or phone number must not become a word of the vocabulary.
        (r"\p{Nd}{5,}", f" {NUMBER} "),
        *(_SENTENCE_RULES if sentences else []),
        ("[‘’ʼ]", "'"),
        ("[“”„]", '"'),
        (_STANDS_ALONE, r" \0 "),
        *([(_GOES_ON, " "), (_ENDS, f" {END} ")] if sentences else []),
    ]:
        texts = tf.strings.regex_replace(texts, pattern, replacement)
    places, tokens, _ = tf.raw_ops.StringSplitV2(input=texts, sep="")
    ones = tf.ones_like(tokens, tf.int32)
    return tokens, tf.math.unsorted_segment_sum(ones, places[:, 0], tf.size(texts))
