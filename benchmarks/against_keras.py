"""Training and prediction against the same network in stock Keras, side by side.

./run -m benchmarks.against_keras --model=bgru_att_pool --dataset=mr
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

from absl import app, flags

from benchmarks.timing import race
from bgru_caru.cli.startup import start_tensorflow
from bgru_caru.config import Settings

# Each contender's name, and its method of `Contenders`. The peer comes first.
TRAINING = {
    "stock Keras, padded ids": "stock_fit",
    "train.py": "epoch",
    "TextClassifier.fit": "epoch",
    "model.fit, padded ids": "model_fit",
}
PREDICTING = {
    "stock Keras, padded ids": "stock_predict",
    "SavedModel, raw strings": "saved_model",
    "TextClassifier.predict_proba": "predict_proba",
}


def set_up(name: str, method: str, model: str, *job: Any) -> Callable[[], object]:
    # The command sets TensorFlow's threads. Everyone else gets its defaults.
    start_tensorflow(bidirectional=name == "train.py" and not Settings.of(model).reads_sentences)
    warnings.filterwarnings("ignore", "Layer .* was passed an input with a mask")
    from benchmarks.contenders import Contenders

    return getattr(Contenders(model, *job), method)()


def main(_: list[str]) -> None:
    options = flags.FLAGS
    batch_size = options.batch_size or Settings.of(options.model).batch_size
    races = {
        "train": ("Training", TRAINING, options.texts, batch_size),
        "bulk": ("Predicting", PREDICTING, 4 * options.texts, 128),
        "single": ("Predicting", PREDICTING, options.texts // 5, 1),
    }
    for title, methods, texts, size in (races[name] for name in options.races):
        job = options.model, options.dataset, texts, size
        contenders = {name: partial(set_up, name, method, *job) for name, method in methods.items()}
        race(f"{title} at batch {size}", contenders, texts, options.rounds)


if __name__ == "__main__":
    flags.DEFINE_enum("model", "bgru_att_pool", ["bgru_att_pool", "caru_cheb"], "The network.")
    flags.DEFINE_string("dataset", "mr", "A named data set.")
    flags.DEFINE_list("races", "train,bulk,single", "Which of these three to run.")
    flags.DEFINE_integer("batch_size", None, "For training. Default: the model's own.")
    flags.DEFINE_integer("texts", 640, "The texts in one round of training.", lower_bound=5)
    flags.DEFINE_integer("rounds", 5, "The timed rounds.", lower_bound=1)
    app.run(main)
