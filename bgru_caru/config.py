"""Every setting and its default, for the flags and the Python arguments alike."""

import dataclasses
import math
import numbers
from dataclasses import dataclass
from typing import Any

from bgru_caru.errors import InputError, unknown

DEFAULT_MODEL = "bgru_att_pool"
DEFAULT_VECTORS = "hf:intfloat/e5-small-v2@ffb93f3bd4047442299a41ebb6fa998a38507c52"

# Where a model's defaults differ from those in `Settings`.
MODEL_DEFAULTS: dict[str, dict[str, Any]] = {
    "bgru_att_pool": {},
    "bgru_att": {},
}


def _setting(default: Any, about: str, least: float = 1, below: float = math.inf) -> Any:
    return dataclasses.field(
        default=default, metadata={"about": about, "least": least, "below": below}
    )


@dataclass(frozen=True)
class Settings:
    """How a model is built and trained. The defaults are those of Zhang et al. (2019)."""

    model: str = _setting(DEFAULT_MODEL, f"The network: {', '.join(MODEL_DEFAULTS)}.")
    vectors: str = _setting(
        DEFAULT_VECTORS,
        "The word vectors to start from: hf:REPO, glove.6B.300d (or 50d, 100d, 200d), the path of "
        "a word2vec or GloVe file, word2vec (learn them from the training texts) or none.",
    )
    units: int = _setting(300, "The size of the recurrent state.")
    embedding_size: int = _setting(
        300, "The size of a word's vector. Vectors from a file keep their own."
    )
    pool_size: tuple[int, int] = _setting((3, 3), "The pooling window: tokens,features.")
    max_length: int = _setting(
        400,
        "The most tokens that bgru_att_pool reads at once, unless every training text is shorter. "
        "A longer text is read in pieces.",
    )
    dropout: float = _setting(0.5, "The share of values dropped in training.", least=0, below=1)
    l2: float = _setting(1e-5, "The L2 penalty on the output layer.", least=0)
    learning_rate: float = _setting(1.0, "Adadelta's rate.", least=0)
    clip_norm: float = _setting(5.0, "The largest global norm of a gradient; 0 for any.", least=0)
    batch_size: int = _setting(10, "The texts in a training step.")
    epochs: int = _setting(25, "The most passes over the training texts.")
    patience: int = _setting(5, "Stop after this many epochs with no better validation score.")
    min_texts: int = _setting(
        5,
        "A word in fewer different training texts than this stays out of the vocabulary, and so "
        "out of the export, unless the pretrained vectors have it as a whole word.",
    )
    max_words: int = _setting(50_000, "The most words in the vocabulary.")
    seed: int = _setting(0, "The same seed repeats a run.", least=0)

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(self, field.name, _checked(field, getattr(self, field.name)))
        if self.model not in MODEL_DEFAULTS:
            raise unknown("model", self.model, MODEL_DEFAULTS)

    @classmethod
    def of(cls, model: str = DEFAULT_MODEL, **chosen: Any) -> "Settings":
        """A model's defaults, under the chosen values that are not None."""
        names = [field.name for field in dataclasses.fields(cls)]
        for name in chosen:
            if name not in names:
                raise unknown("setting", name, names)
        chosen = {name: value for name, value in chosen.items() if value is not None}
        return cls(model=model, **{**MODEL_DEFAULTS.get(model, {}), **chosen})


def _checked(field: dataclasses.Field[Any], value: Any) -> Any:
    """Returns the value as a plain Python one, which JSON can hold."""
    if field.type is str:
        return str(value)
    if field.name == "pool_size":
        sizes = value if isinstance(value, list | tuple) else [value]
        if len(sizes) not in (1, 2):
            raise InputError(f"pool_size must be one number or two, such as 3,3, not {value!r}.")
        return tuple(_number(field, int, size) for size in (sizes[0], sizes[-1]))
    return _number(field, float if field.type is float else int, value)


def _number(field: dataclasses.Field[Any], kind: type, value: Any) -> Any:
    least, below = field.metadata["least"], field.metadata["below"]
    if isinstance(value, numbers.Integral if kind is int else numbers.Real):
        number = kind(value)
        if least <= number < below:
            return number
    wanted = f"a {'whole ' if kind is int else ''}number of at least {least}"
    if below < math.inf:
        wanted += f" and below {below}"
    raise InputError(f"{field.name} must be {wanted}, not {value!r}.")
