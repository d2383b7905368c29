"""Starting from an earlier model, whose words and labels may be fewer."""

import numpy as np

from bgru_caru.predictor import Predictor


def take_over(new: Predictor, earlier: Predictor) -> None:
    """Copies every weight that the earlier model has. A new label starts at the others' mean."""
    rows = _places(earlier.vocabulary.words, new.vocabulary.words)
    columns = _places(earlier.labels, new.labels)
    for weight, old in zip(new.network.weights, earlier.network.get_weights(), strict=True):
        layer = weight.path.partition("/")[0]
        value = old
        if layer == "embedding":
            value = weight.numpy()
            value[rows] = old
        elif layer == "logits":
            value = np.repeat(old.mean(axis=-1, keepdims=True), len(new.labels), axis=-1)
            value[..., columns] = old
        weight.assign(value)


def _places(names: list[str], among: list[str]) -> list[int]:
    index = {name: i for i, name in enumerate(among)}
    return [index[name] for name in names]
