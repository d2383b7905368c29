"""All that differs between one label for a text and several.

Targets are those of `Examples.targets`: a label's number for each row, or a row of 0 and 1.
"""

from abc import ABC, abstractmethod

import numpy as np


class Task(ABC):
    """From logits to probabilities, and what those are judged by.

    Attributes:
        activation: The link's name in Keras.
        independent: Whether each label is given or not by itself.
        softening: What a teacher's logits are divided by, so that its doubts count too (Hinton,
            Vinyals and Dean, 2015).
    """

    activation: str
    independent: bool
    softening: float

    @staticmethod
    def of(multi_label: bool) -> Task:
        return SEVERAL_LABELS if multi_label else ONE_LABEL

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        return np.exp(self.log_probabilities(logits))

    @abstractmethod
    def log_probabilities(self, logits: np.ndarray) -> np.ndarray:
        """In float64."""

    @abstractmethod
    def level(self, logits: np.ndarray) -> np.ndarray:
        """For each row, the logit that speaks neither for a label nor against it."""

    @abstractmethod
    def cross_entropies(
        self, logits: np.ndarray, targets: np.ndarray, doubt: float = 0
    ) -> np.ndarray:
        """Each row's. `doubt` of a target goes to the wrong answers."""

    @abstractmethod
    def is_right(self, decided: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Whether each row has the label that was decided on."""

    @abstractmethod
    def odds(self, shares: np.ndarray) -> np.ndarray:
        """What has the logits that give these probabilities for its logarithm."""

    @abstractmethod
    def guessing_loss(self, targets: np.ndarray) -> float:
        """The loss of a model that knows only the labels' shares."""

    @abstractmethod
    def log_odds_slopes(self, logits: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The gradient of the log-odds of one label in each row, with respect to the logits."""


class _OneLabel(Task):
    activation, independent, softening = "softmax", False, 2.0

    def log_probabilities(self, logits: np.ndarray) -> np.ndarray:
        shifted = np.subtract(logits, logits.max(axis=1, keepdims=True), dtype=np.float64)
        return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))

    def level(self, logits: np.ndarray) -> np.ndarray:
        return logits.sum(axis=1) / logits.shape[1]  # `mean` takes twice as long for one text.

    def cross_entropies(
        self, logits: np.ndarray, targets: np.ndarray, doubt: float = 0
    ) -> np.ndarray:
        logs = self.log_probabilities(logits)
        true = logs[np.arange(len(targets)), targets]
        others = (logs.sum(axis=1) - true) / (logs.shape[1] - 1)
        return -((1 - doubt) * true + doubt * others)

    def is_right(self, decided: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return decided == targets

    def odds(self, shares: np.ndarray) -> np.ndarray:
        return shares

    def guessing_loss(self, targets: np.ndarray) -> float:
        # A soft target counts for its likeliest label.
        numbers = targets if targets.ndim == 1 else targets.argmax(axis=1)
        return _entropy(np.bincount(numbers) / len(targets))

    def log_odds_slopes(self, logits: np.ndarray, columns: np.ndarray) -> np.ndarray:
        own = columns[:, None] == np.arange(logits.shape[1])
        return own - self.probabilities(np.where(own, -np.inf, logits))


class _SeveralLabels(Task):
    # Softened, a rare independent label would come to look likely for every text.
    activation, independent, softening = "sigmoid", True, 1.0

    def log_probabilities(self, logits: np.ndarray) -> np.ndarray:
        return -np.logaddexp(0, -logits.astype(np.float64))

    def level(self, logits: np.ndarray) -> np.ndarray:
        return np.zeros(len(logits), logits.dtype)

    def cross_entropies(
        self, logits: np.ndarray, targets: np.ndarray, doubt: float = 0
    ) -> np.ndarray:
        logs, soft = self.log_probabilities(logits), np.abs(targets - doubt)
        return -(soft * logs + (1 - soft) * (logs - logits)).sum(axis=1)

    def is_right(self, decided: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return targets[np.arange(len(targets)), decided] > 0

    def odds(self, shares: np.ndarray) -> np.ndarray:
        return shares / (1 - shares)

    def guessing_loss(self, targets: np.ndarray) -> float:
        return _entropy(np.r_[targets.mean(axis=0), 1 - targets.mean(axis=0)])

    def log_odds_slopes(self, logits: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return (columns[:, None] == np.arange(logits.shape[1])).astype(np.float64)


ONE_LABEL, SEVERAL_LABELS = _OneLabel(), _SeveralLabels()


def _entropy(shares: np.ndarray) -> float:
    return float(-(shares * np.log(shares + 1e-30)).sum())
