"""Variants of the training texts, for a teacher to label when there are no others.

They needn't keep their label, because it is the teacher's answer that is learned.
"""

import re
from collections.abc import Sequence
from random import Random

from bgru_caru.tables.columns import UNSPACED

VARIANTS, MOST_TEXTS = 10, 60_000
_PART = re.compile(rf"[{UNSPACED}]\s*|[^\s{UNSPACED}]+\s*")


def augment(texts: Sequence[str], seed: int) -> list[str]:
    random = Random(seed)

    def draw() -> list[str]:
        return _PART.findall(random.choice(texts) + " ") or [""]

    def cut(parts: list[str]) -> int:
        return random.randint(0, len(parts))

    def variant() -> list[str]:
        parts, other = draw(), draw()
        match random.choice(["drop", "replace", "crop", "splice"]):
            case "drop":
                return [part for part in parts if random.random() > 0.2]
            case "replace":
                return [part if random.random() > 0.25 else random.choice(other) for part in parts]
            case "crop":
                size = max(cut(parts), min(len(parts), 3))
                return parts[random.randint(0, len(parts) - size) :][:size]
        return parts[: cut(parts)] + other[cut(other) :]

    made = ("".join(variant()).strip() for _ in range(min(VARIANTS * len(texts), MOST_TEXTS)))
    return list(dict.fromkeys(filter(None, made)))
