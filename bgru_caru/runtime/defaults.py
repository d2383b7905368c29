"""The models by name, and where each one's defaults differ from those of `Settings`."""

from typing import Any

BGRU_NETWORKS = ("bgru_att_max", "bgru_att_bag", "bgru_att_pool", "bgru_att")
DOCUMENT_MODELS = ("caru", "caru_cheb")
NETWORKS = (*BGRU_NETWORKS, *DOCUMENT_MODELS)
CELLS = ("caru", "gru", "lstm", "mtgru")
METRICS = {"accuracy": "accuracy", "macro_f1": "macro-F1", "balanced_accuracy": "balanced accuracy"}

DEFAULT_VECTORS = "hf:distilbert/distilgpt2@2290a62682d06624634c1f46a6ad5be0f47f38aa"
MINILM = "hf:sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
E5 = "hf:intfloat/e5-small-v2@ffb93f3bd4047442299a41ebb6fa998a38507c52"
ENGLISH_VECTORS = "english"  # the table of the network that ships in the package
JOINED_VECTORS = f"{DEFAULT_VECTORS}+{MINILM}"
MULTILINGUAL_VECTORS = (
    "hf:google-bert/bert-base-multilingual-cased@3f076fdb1ab68d5b2880cb87a0886f315b8146f8"
)

# The settings that the pretrained network's weights fit.
PRETRAINED: dict[str, Any] = {
    "vectors": ENGLISH_VECTORS,
    "network": "bgru_att_bag",
    "units": 128,
    "embedding_size": 300,
    "bgru_cell": "gru",
}

_DOCUMENT_DEFAULTS = {
    "units": 256,
    "embedding_size": 256,
    "pool_size": (None, 4),
    "max_length": 64,
    "dropout": 0.4,
    "rate_drop": 0.5,
    "batch_size": 32,
    "snapshots": 1,
    "patience": 3,
}
# Over a stack of CARU layers, the first steps switch nearly every ReLU off for good. Adadelta is
# slow to get one started even without that.
_DEEP_DEFAULTS: dict[str, Any] = {
    "activation": "leaky_relu",
    "optimizer": "adam",
    "vector_rate": 0.3,
}
# Against an adversary, these networks stay at guessing for hundreds of steps.
_AUTO_DOCUMENT_DEFAULTS = {"features": 512, "embedding_size": 300, "adversarial": 0.0}

# Where a model's defaults differ from those in `Settings`.
MODEL_DEFAULTS: dict[str, dict[str, Any]] = {
    # Over its network's. `training.recipe` then suits some of them to the data.
    "auto": {
        "vectors": ENGLISH_VECTORS,
        "units": 128,
        "dropout": 0.25,
        "optimizer": "adam",
        "vector_rate": 0.3,
        "adversarial": 0.2,
        "rate_drop": 1.0,
        "batch_size": 32,
        "epoch_steps": 60,
        "snapshots": 6,
        "patience": 3,
    },
    "bgru_att_pool": {},
    "bgru_att": {},
    "caru": _DOCUMENT_DEFAULTS | {"pooling": "max"},
    "caru_cheb": _DOCUMENT_DEFAULTS,
}

# Where the papers' own recipes differ from those defaults.
_ZHANG = {"vectors": "glove.6B.300d", "snapshots": 1}
_KE = _DEEP_DEFAULTS | {"layers": 4, "batch_size": 100, "epochs": 60, "patience": 60}
PAPER_RECIPES: dict[str, Any] = {
    "bgru_att_pool": _ZHANG,
    "bgru_att": _ZHANG,
    "caru": _KE,
    "caru_cheb": _KE,
}

LEARNING_RATES = {"adadelta": 1.0, "adam": 1.5e-3}
# At Adam's usual rate, small batches saturate a stack's states before it has begun to learn.
_STACK_RATES = LEARNING_RATES | {"adam": 5e-4}


def defaults_of(model: str, chosen: dict[str, Any]) -> dict[str, Any]:
    """A preset, a network, a depth and an optimiser that are chosen each bring their own."""
    model, preset, network = (
        str(each).lower() for each in (model, chosen.get("preset"), chosen.get("network"))
    )
    defaults = MODEL_DEFAULTS.get(model, {})
    if preset == "paper":
        defaults = defaults | PAPER_RECIPES.get(model, {})
    if network in DOCUMENT_MODELS:
        defaults = MODEL_DEFAULTS[network] | defaults | _AUTO_DOCUMENT_DEFAULTS
    rates = LEARNING_RATES
    if chosen.get("layers", 1) != 1 and preset != "paper":
        defaults, rates = defaults | _DEEP_DEFAULTS, _STACK_RATES
    rate = rates.get(str((defaults | chosen).get("optimizer")).lower())
    return defaults if rate is None else {"learning_rate": rate} | defaults
