"""From labelled texts to a trained, calibrated predictor."""

import dataclasses
import functools
import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tensorflow as tf

from bgru_caru.calibration import (
    NEVER,
    calibrate,
    cross_entropy,
    fit_temperature,
    likeliest_is_right,
)
from bgru_caru.config import Settings
from bgru_caru.datasets.examples import Examples, as_ticks
from bgru_caru.datasets.soft_labels import SoftLabels
from bgru_caru.datasets.splits import hash_texts
from bgru_caru.models import build_network
from bgru_caru.predictor import Predictor, new_predictor
from bgru_caru.text.privacy import ShareableWords
from bgru_caru.text.token_ids import TokenIds
from bgru_caru.text.vocabulary import RESERVED, Vocabulary
from bgru_caru.training.checkpoints import checkpoint_file
from bgru_caru.training.continuing import take_over
from bgru_caru.training.epochs import Epochs
from bgru_caru.training.linear import LinearModels
from bgru_caru.training.mixing import fit_mix
from bgru_caru.training.progress import Progress
from bgru_caru.training.starting_words import starting_words
from bgru_caru.training.stopping import History
from bgru_caru.training.trainer import Trainer
from bgru_caru.vectors import public_name


@dataclass(frozen=True)
class Fitting:
    train: Examples
    validation: Examples
    labels: list[str]
    settings: Settings
    data_dir: Path
    progress: Progress
    run_dir: Path | None = None  # for the checkpoint
    earlier: Predictor | None = None  # the model to start from
    strategy: tf.distribute.Strategy | None = None
    soft: SoftLabels | None = None  # further texts, which only the network learns from

    def run(self) -> tuple[Predictor, History, Path | None]:
        """Returns the checkpoint too. It is the caller who knows when it is no longer needed."""
        targets = self._targets()
        counted = [self.soft.texts] if self.soft and not self.soft.derived else []
        texts, earlier = ShareableWords([self.train.texts, *counted]), self.earlier
        kept = earlier.vocabulary.words[len(RESERVED) :] if earlier else None
        words, table = starting_words(texts, self.settings, self.data_dir, kept, self.progress.say)
        linear = LinearModels(self.train, self.labels) if self.settings.model == "auto" else None
        predictor, ids = self._start(words, table, targets, linear)
        settings, network = predictor.settings, predictor.network
        checkpoint = None
        if self.run_dir is not None:
            start = network.get_weights() if self.earlier else [table]
            start += [hash_texts(self.soft.texts), targets] if self.soft else []
            checkpoint = checkpoint_file(
                self.run_dir, settings, [self.train, self.validation], start
            )
        validate = functools.partial(self._validate, predictor) if self.validation else None
        if validate is None:
            self.progress.say("There are no validation rows, so the last epoch will be kept.")

        # A copy trains, on any devices and in any precision. The predictor stays plain.
        sizes, soft = (len(words), len(self.labels)), bool(self.soft)
        trainer = Trainer(
            functools.partial(build_network, settings, *sizes, soft=soft), self.strategy
        )
        trainer.network.set_weights(trainer.from_chief(network.get_weights()))
        state = Epochs(trainer, ids, targets, settings, self.progress, validate, checkpoint).run()
        network.set_weights(state.best_weights)
        if linear is not None:
            self._join(predictor, linear)
        self._calibrate(predictor)
        return predictor, state.history, checkpoint

    def _targets(self) -> np.ndarray:
        targets = self.train.targets(self.labels)
        if not self.soft:
            return targets
        ticks = as_ticks(targets, len(self.labels))
        return np.concatenate([ticks, self.soft.probabilities], dtype=np.float32)

    def _start(
        self, words: list[str], table: np.ndarray, targets: np.ndarray, linear: LinearModels | None
    ) -> tuple[Predictor, TokenIds]:
        """Returns the untrained predictor, and the training texts' ids."""
        texts = itertools.chain(self.train.texts, self.soft.texts if self.soft else ())
        ids = TokenIds(Vocabulary(words, self.settings.reads_sentences), texts)
        self.progress.say(
            f"Vocabulary: {len(words):,} words. {ids.unknown_share:.1%} of the tokens are unknown."
        )
        # Windows of the output layer past the longest text would never be trained.
        longest = self.settings.max_length if self.earlier else int(ids.lengths.max())
        settings = dataclasses.replace(
            self.settings,
            vectors=public_name(self.settings.vectors),
            embedding_size=table.shape[1],
            max_length=min(self.settings.max_length, longest),
            ngrams=linear.wide.hashes.shape[0] if linear else 0,
        )
        predictor = new_predictor(settings, words, self.labels)
        predictor.network.get_layer("embedding").set_weights([table])
        if self.earlier:
            take_over(predictor, self.earlier)
        elif settings.multi_label:
            # Most labels are rare, and the first steps would be spent on learning only that.
            shares = (targets.sum(axis=0) + 1) / (len(targets) + 2)
            predictor.network.get_layer("logits").bias.assign(np.log(shares / (1 - shares)))
        return predictor, ids

    def _validate(self, predictor: Predictor, weights: list[np.ndarray]) -> dict[str, float]:
        predictor.network.set_weights(weights)
        logits = predictor.logits(self.validation.texts)
        targets = self.validation.targets(self.labels)
        temperatures = {"validation_loss": 1.0}
        if self.settings.model == "auto":
            temperatures["tempered_loss"] = fit_temperature(logits, targets, (1, 4))
        # As in training, a multi-label row's loss is the sum over the labels.
        return {"validation_accuracy": float(likeliest_is_right(logits, targets).mean())} | {
            name: cross_entropy(logits / temperature, targets) * targets[0].size
            for name, temperature in temperatures.items()
        }

    def _join(self, predictor: Predictor, linear: LinearModels) -> None:
        """Fills in the wide path. Until now it has added nothing to the network's logits."""
        self.progress.say(f"Fitting the wide path on {predictor.settings.ngrams - 1:,} n-grams.")
        texts, plain, bayes = self.validation.texts, linear.plain(), linear.naive_bayes()
        logits = np.stack([predictor.logits(texts), *linear.scores(texts, plain, bayes)])
        mix = fit_mix(logits, self.validation.targets(self.labels))
        self.progress.say(str(mix))
        of_network, of_plain, of_bayes, offset = mix.weights.tolist()
        wide = predictor.wide
        assert wide is not None
        wide.set_weights(linear.wide.get_weights())
        wide.kernel.assign(of_plain * plain.kernel + of_bayes * bayes.kernel)
        wide.bias.assign(of_plain * plain.bias + of_bayes * bayes.bias + offset)
        wide.network_weight.assign(of_network)

    def _calibrate(self, predictor: Predictor) -> None:
        logits, target = predictor.logits(self.validation.texts), self.settings.target_precision
        targets = self.validation.targets(self.labels)
        predictor.calibrate(calibrate(logits, targets, target))
        if predictor.calibration.abstain_below == NEVER:
            self.progress.say(
                f"No threshold shows a precision of {target:.1%} on the {len(targets):,} "
                "validation rows, so the model will always abstain. Lower target_precision, or "
                "add rows."
            )
        elif target:
            threshold = predictor.calibration.abstain_below
            self.progress.say(f"The model abstains below a confidence of {threshold:.3f}.")
