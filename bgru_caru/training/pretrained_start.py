"""A network that starts from the pretrained one, with a linear probe for its output layer.

So it begins as the frozen network with a linear head, and fine-tuning goes on from there. That is
about as accurate as stacking a frozen copy with a fine-tuned one, and costs one network to answer.
"""

from collections.abc import Sequence

import numpy as np

from bgru_caru.data.folds import Fold
from bgru_caru.data.splits import sample_rows
from bgru_caru.networks import Network, build_network
from bgru_caru.networks.weights import assign, name_of
from bgru_caru.pretrained import english
from bgru_caru.runtime.compact import EMBEDDINGS
from bgru_caru.runtime.defaults import PRETRAINED
from bgru_caru.runtime.settings import Settings
from bgru_caru.runtime.text_rules import current_rules
from bgru_caru.runtime.vocabulary import Vocabulary
from bgru_caru.training.corpus import Corpus, TokenIds
from bgru_caru.training.linear import Linear
from bgru_caru.training.probe import Probe
from bgru_caru.training.rows import TrainingRows
from bgru_caru.training.scorers import Forward

# More rows than these, or their characters, would add time and nothing that fine-tuning doesn't.
_MOST_ROWS, _MOST_CHARACTERS = 20_000, 4_000_000


def take_pretrained(network: Network) -> None:
    """Every weight but the output layer's, and the table, which goes by the model's own words."""
    own = [w for w in network.weights if w.path.partition("/")[0] not in ("embedding", "logits")]
    assign(own, english.read_weights(list(map(name_of, own))))


def fit_probes(
    network: Network, ids: TokenIds, rows: TrainingRows, folds: Sequence[Fold]
) -> list[Linear]:
    """An output layer for each fold, from its own training rows."""
    samples = [probed_rows(rows, fold) for fold in folds]
    needed = np.unique(np.concatenate([*samples, rows.name_rows]))
    kernel = english.sentence_kernel()
    vectors = Forward(network.pooled())(ids, needed) @ kernel
    names, found = vectors[needed.searchsorted(rows.name_rows)], []
    for own in samples:
        known = vectors[needed.searchsorted(own)], rows.targets[own], rows.weights[own]
        probe = Probe(*known, names, rows.task).fit()
        found.append(Linear(kernel @ probe.kernel, probe.bias))
    return found


def probed_rows(rows: TrainingRows, fold: Fold) -> np.ndarray:
    """The fold's training rows, or of very many a sample."""
    train = rows.examples.take(fold.train)
    affordable = len(train) * _MOST_CHARACTERS // max(sum(map(len, train.texts)), 1)
    size = max(min(affordable, _MOST_ROWS), 2 * len(rows.classes))
    return fold.train if size >= len(train) else fold.train[sample_rows(train, size, seed=0)]


def sentence_vectors(texts: Sequence[str]) -> np.ndarray:
    """Those of the pretrained network as it ships."""
    words, corpus = english.read_words(), Corpus(texts, current_rules(), sentences=False)
    network = build_network(Settings.of(**PRETRAINED), len(words), 2)
    assign(network.get_layer("embedding").weights, english.read_weights([EMBEDDINGS]))
    take_pretrained(network)
    ids = TokenIds(corpus.tokens, corpus.spellings(Vocabulary(words))[0])
    return Forward(network.pooled())(ids, np.arange(len(texts))) @ english.sentence_kernel()
