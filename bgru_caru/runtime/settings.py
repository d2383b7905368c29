"""Every setting and its default, for the flags and the Python arguments alike."""

import dataclasses
import math
import numbers
import re
from dataclasses import dataclass
from typing import Any

from bgru_caru.errors import InputError, unknown
from bgru_caru.runtime.defaults import (
    BGRU_NETWORKS,
    CELLS,
    DEFAULT_VECTORS,
    DOCUMENT_MODELS,
    LEARNING_RATES,
    METRICS,
    MODEL_DEFAULTS,
    NETWORKS,
    PAPER_RECIPES,
    PRETRAINED,
    defaults_of,
)
from bgru_caru.runtime.task import Task

# These decide which weights a network has, and what they mean.
_SHAPE = (
    "model",
    "network",
    "units",
    "pool_size",
    "bgru_cell",
    "cell",
    "layers",
    "activation",
    "features",
    "pooling",
)


def given(chosen: dict[str, Any]) -> dict[str, Any]:
    """None leaves a setting to its default."""
    return {name: value for name, value in chosen.items() if value is not None}


def _setting(default: Any, about: str, **rules: Any) -> Any:
    """The rules are `choices`; or a number's `least` (1), `most` and `below`; and `models`.

    With `flag=False` there is no flag, because the data decides.
    """
    return dataclasses.field(default=default, metadata={"about": about, **rules})


def _document_setting(default: Any, about: str, **rules: Any) -> Any:
    return _setting(default, about, models=DOCUMENT_MODELS, **rules)


@dataclass(frozen=True)
class NetworkSettings:
    """Which layers a model has, and their sizes."""

    model: str = _setting(
        "auto",
        "A paper's network; or auto, which joins a network with n-grams, and suits it to the data.",
        choices=tuple(MODEL_DEFAULTS),
    )
    network: str = _setting(NETWORKS[0], "The recurrent path.", choices=NETWORKS, models=("auto",))
    preset: str = _setting(
        "none",
        "paper makes the defaults those of the model's paper, with ten folds for mr and subj.",
        choices=("none", "paper"),
        models=tuple(PAPER_RECIPES),
    )
    units: int = _setting(300, "The size of the recurrent state.")
    embedding_size: int = _setting(
        300, "The size of a word's vector. Vectors from a file keep their own."
    )
    pool_size: tuple[Any, Any] = _setting(
        (3, 3),
        "The pooling window: tokens,features, or for the caru models sentences,features. Those "
        "also take `all` for a whole axis.",
        models=("bgru_att_pool", *DOCUMENT_MODELS),
    )
    max_length: int = _setting(
        400,
        "The most tokens that bgru_att_pool reads at once (fewer if every training text is "
        "shorter), or that the caru models read as one sentence. The rest is read as further ones.",
    )
    bgru_cell: str = _setting(
        "gru", "The cell of both directions.", choices=CELLS, models=BGRU_NETWORKS
    )
    cell: str = _document_setting("caru", "The recurrent cell.", choices=CELLS)
    layers: int = _document_setting(
        1,
        "The recurrent layers. More than one makes leaky_relu, and adam at a lower rate, the "
        "defaults.",
        most=4,
    )
    activation: str = _document_setting(
        "relu", "That of the first convolution.", choices=("relu", "leaky_relu")
    )
    features: int = _document_setting(4096, "The filters of the last convolution.")
    pooling: str = _document_setting(
        "chebyshev", "The pooling over sentences.", choices=("chebyshev", "max", "mean")
    )
    chebyshev_threshold: str = _document_setting(
        "max", "The cell that Chebyshev pooling's t comes from.", choices=("max", "random", "min")
    )
    chebyshev_gradient: str = _document_setting(
        "exact", "Chebyshev pooling's gradient.", choices=("exact", "spread")
    )
    ngrams: int = _setting(0, "The wide path's size.", least=0, flag=False, models=("auto",))


@dataclass(frozen=True)
class VocabularySettings:
    """Which words it knows, and where their vectors start."""

    vectors: str = _setting(
        DEFAULT_VECTORS,
        "The word vectors to start from: english (in the package), hf:REPO, hf:REPO+hf:REPO, "
        "glove.6B.300d (or 50d, 100d, 200d), the path of a word2vec or GloVe file, word2vec (learn "
        "them from the training texts) or none.",
    )
    min_texts: int = _setting(
        5,
        "A word in fewer unrelated training texts than this stays out of the vocabulary, and so "
        "out of the export, unless the pretrained vectors have it as a whole word. A code of five "
        "to eight digits needs twice as many.",
    )
    max_words: int = _setting(50_000, "The most words in the vocabulary.")


@dataclass(frozen=True)
class OptimizerSettings:
    """How it learns."""

    dropout: float = _setting(0.5, "The share of values dropped in training.", least=0, below=1)
    l2: float = _setting(1e-5, "The L2 penalty on the output layer.", least=0)
    adversarial: float = _setting(
        0.0,
        "Also train on each text with its vectors moved the worst way, by this share of one's "
        "length. Any but 0 doubles a step's time.",
        least=0,
    )
    optimizer: str = _setting("adadelta", "The optimiser.", choices=tuple(LEARNING_RATES))
    learning_rate: float = _setting(
        1.0, f"The optimiser's rate. adam's default is {LEARNING_RATES['adam']}.", least=0
    )
    vector_rate: float = _setting(1.0, "Multiplies adam's rate for the word vectors.", least=0)
    rate_drop: float = _setting(
        1.0, "Multiplies the rate whenever the validation loss stalls.", least=0, most=1
    )
    clip_norm: float = _setting(5.0, "The largest global norm of a gradient; 0 for any.", least=0)
    batch_size: int = _setting(10, "The texts in a training step.")
    epochs: int = _setting(25, "The most epochs.")
    epoch_steps: int = _setting(
        1, "An epoch passes over the training texts until it has had at least this many steps."
    )
    snapshots: int = _setting(
        10, "An epoch's weights are the mean of this many snapshots. 1 takes its last weights."
    )
    patience: int = _setting(4, "Stop after this many epochs with no better validation score.")
    precision: str = _setting(
        "float32",
        "What training computes in. The weights, and all answers, stay float32.",
        choices=("float32", "bfloat16"),
    )
    xla: str = _setting(
        "auto",
        "Whether training compiles the recurrence. auto does on a GPU.",
        choices=("auto", "on", "off"),
    )
    seed: int = _setting(0, "The same seed repeats a run.", least=0)


@dataclass(frozen=True)
class DecisionSettings:
    """How its logits become labels."""

    metric: str = _setting(
        "auto",
        "What the choice of a label is fitted for, and the run leads with. auto is macro_f1 for "
        "lopsided or multi-label data, and else accuracy.",
        choices=("auto", *METRICS),
    )
    target_precision: float = _setting(
        0.0,
        "Abstain below the confidence at which this share of the answers is right; 0 never does.",
        least=0,
        below=1,
    )
    off_topic_share: float = _setting(
        0.04,
        "Call a text off topic if it is stranger than all but this share of the held-out rows; 0 "
        "never does.",
        least=0,
        below=1,
    )
    multi_label: bool = _setting(False, "Whether a text may have several labels.", flag=False)


@dataclass(frozen=True)
class Settings(DecisionSettings, OptimizerSettings, VocabularySettings, NetworkSettings):
    """How a model is built and trained. `Settings.of` gives a model's own defaults.

    The fields' defaults follow Zhang et al. (2019).
    """

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = self._checked(field, getattr(self, field.name))
            object.__setattr__(self, field.name, value)
            models = field.metadata.get("models", MODEL_DEFAULTS)
            if value != field.default and {self.model, self.architecture}.isdisjoint(models):
                raise InputError(
                    f"{field.name} is a setting of {', '.join(models)}, not of {self.model}. "
                    "Leave it out, or choose one of those models."
                )
        if self.reads_sentences and self.pooling == "chebyshev" and self.pool_size[1] == 1:
            raise InputError(
                "Chebyshev pooling gives 0 for one cell, so this pool_size would give every "
                "one-sentence text the same answer. Let it span features too, as in all,4."
            )

    @classmethod
    def of(cls, model: str | None = None, **chosen: Any) -> Settings:
        """A model's defaults, under the chosen values that are not None."""
        names = [field.name for field in dataclasses.fields(cls)]
        for name in chosen:
            if name not in names:
                raise unknown("setting", name, names)
        model, chosen = cls.model if model is None else model, given(chosen)
        return cls(model=model, **defaults_of(model, chosen) | chosen)

    def continued(self, **chosen: Any) -> Settings:
        """The settings of a model that starts from one with these, and so has its shape."""
        # The data and the vectors set these two, whatever was asked for.
        sizes = {"max_length": self.max_length, "embedding_size": self.embedding_size}
        chosen = given(chosen) | sizes
        # Of a file or folder only the name is kept, and vectors learned anew point elsewhere.
        if not re.fullmatch(r"(\+?hf:[^+]+/[^+]+)+|glove\.6B\.\d+d|english", self.vectors):
            chosen.setdefault("vectors", "none")
        if chosen.get("optimizer", self.optimizer) != self.optimizer:
            chosen.setdefault("learning_rate", None)
        settings = Settings.of(**{**vars(self), **chosen})
        for name in _SHAPE:
            if getattr(settings, name) != getattr(self, name):
                raise InputError(
                    f"The model to start from has {name}={getattr(self, name)}, which can't "
                    "change. Leave that setting out, or train afresh."
                )
        return settings

    @property
    def architecture(self) -> str:
        """The recurrent network's name."""
        return self.network if self.is_stacked else self.model

    @property
    def is_stacked(self) -> bool:
        """Whether the network is one scorer of several, as in `auto`, and not a paper's model."""
        return self.model not in NETWORKS

    @property
    def fits_pretrained(self) -> bool:
        """Whether the network can start from the weights that ship in the package."""
        return all(getattr(self, name) == value for name, value in PRETRAINED.items())

    @property
    def task(self) -> Task:
        return Task.of(self.multi_label)

    @property
    def reads_sentences(self) -> bool:
        return self.architecture in DOCUMENT_MODELS

    def _checked(self, field: dataclasses.Field[Any], value: Any) -> Any:
        """Returns the value as a plain Python one, which JSON can hold."""
        if choices := field.metadata.get("choices"):
            if str(value).lower() not in choices:
                raise unknown(field.name, value, choices)
            return str(value).lower()
        if field.type in (str, bool):
            return field.type(value)
        if field.name == "pool_size":
            sizes = value if isinstance(value, list | tuple) else [value]
            if len(sizes) not in (1, 2):
                raise InputError(f"pool_size must be one number or two, as 3,3, not {value!r}.")
            return tuple(
                None
                if size in (None, "all") and self.reads_sentences
                else _number(field, int, size)
                for size in (sizes[0], sizes[-1])
            )
        return _number(field, float if field.type is float else int, value)


def _number(field: dataclasses.Field[Any], kind: type, value: Any) -> Any:
    rules = {"least": 1, "most": math.inf, "below": math.inf, **field.metadata}
    if isinstance(value, numbers.Integral if kind is int else numbers.Real):
        number = kind(value)
        if rules["least"] <= number <= rules["most"] and number < rules["below"]:
            return number
    wanted = f"a {'whole ' if kind is int else ''}number of at least {rules['least']}"
    for rule, words in [("most", "at most"), ("below", "below")]:
        if rule in field.metadata:
            wanted += f" and {words} {rules[rule]}"
    raise InputError(f"{field.name} must be {wanted}, not {value!r}.")
