"""From rows to a model: corpus, scorers, held-out logits, stacking, decision."""

import dataclasses
import functools
import itertools
import operator
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tensorflow as tf

from bgru_caru.data.folds import Fold, Splits
from bgru_caru.data.label_map import UNCHANGED, LabelMap
from bgru_caru.data.ragged import Ragged
from bgru_caru.errors import InputError
from bgru_caru.evaluation.held_out import HeldOut
from bgru_caru.export.onnx.networks import onnx_graphs
from bgru_caru.networks import Network, build_network
from bgru_caru.networks.weights import arrays_of, name_of
from bgru_caru.pretrained import public_name
from bgru_caru.pretrained.licences import credit_vectors
from bgru_caru.runtime.answers import Answers
from bgru_caru.runtime.manifest import Manifest
from bgru_caru.runtime.model import Model
from bgru_caru.runtime.novelty import STRANGENESS, text_strangeness
from bgru_caru.runtime.settings import Settings
from bgru_caru.runtime.text_rules import TextRules, current_rules
from bgru_caru.runtime.vocabulary import RESERVED, Vocabulary
from bgru_caru.training.calibration import NEVER
from bgru_caru.training.corpus import Corpus, TokenIds
from bgru_caru.training.decision import Objective
from bgru_caru.training.novelty import token_strangeness
from bgru_caru.training.pretrained_start import fit_probes, take_pretrained
from bgru_caru.training.privacy import Witnesses
from bgru_caru.training.progress import Progress
from bgru_caru.training.rows import TrainingRows
from bgru_caru.training.scorers import Networks, Svms
from bgru_caru.training.stacking import (
    BAYES,
    NETWORK,
    PLAIN,
    PRIOR,
    Head,
    HeldOutLogits,
    fit_head,
    prior_logits,
    stacked,
)
from bgru_caru.training.stopping import History, best_epoch
from bgru_caru.training.vocabulary import choose_codes, shared_counts, starting_words


@dataclass(frozen=True)
class Baseline:
    """The plain SVM, with a calibration and a decision of its own."""

    svms: Svms
    prior: np.ndarray
    head: Head
    labels: list[str]
    rules: TextRules
    cross_fit: Answers | None

    def answer(self, texts: Sequence[str]) -> Answers:
        logits = self.svms.logits(Corpus(texts, self.rules, sentences=False), np.arange(len(texts)))
        logits = stacked(np.zeros_like(logits[0]), self.prior, logits)  # The network has no say.
        return self.head.answers(logits, self.labels)


@dataclass(frozen=True)
class Fitted:
    model: Model
    splits: Splits
    history: History
    held_out: HeldOut | None
    baseline: Baseline | None
    checkpoint: Path | None  # It is the caller who knows when it is no longer needed.
    teacher: str | None


@dataclass(frozen=True)
class Pipeline:
    rows: TrainingRows
    settings: Settings
    objective: Objective
    data_dir: Path
    progress: Progress
    run_dir: Path | None = None  # for the checkpoint
    earlier: Model | None = None  # the model to start from
    strategy: tf.distribute.Strategy | None = None
    with_baseline: bool = False
    label_map: LabelMap = UNCHANGED  # for the labels of the model to start from

    def run(self) -> Fitted:
        rows, say = self.rows, self.progress.say
        final, folds = rows.splits.final, rows.splits.folds
        corpus, rules, seen = self._tokenise()
        kept = self.earlier.words[len(RESERVED) :] if self.earlier else None
        words, table, ranks = starting_words(
            corpus, rows.counted(final), seen, self.settings, self.data_dir, kept, say
        )
        del seen
        svms, linear = self._fit_svms(corpus, [*folds, final])
        network, settings, spellings = self._start(corpus, words, table, svms)
        ids, probes = TokenIds(corpus.tokens, spellings), []
        if self._is_pretrained:
            take_pretrained(network)
            probes = fit_probes(network, ids, rows, [*folds, final])
        networks = Networks(
            network, settings, corpus, spellings, rows, self.progress, self.run_dir, self.strategy
        )

        witnesses = (Witnesses(corpus, rows.counted(own), rows.kinships) for own in [*folds, final])
        counts = [shared_counts(seen, spellings, len(words), settings) for seen in witnesses]
        strangeness = [self._strangeness(own, ranks, words) for own in counts]

        def held(number: int, network: np.ndarray) -> HeldOutLogits:
            """Of that fold. The last is the final one."""
            fold = [*folds, final][number]
            chunks = (ids.packed(own) for own, _ in corpus.tokens.chunks(fold.held_out))
            return HeldOutLogits(
                stacked(network, self._prior(fold), linear[number]),
                rows.targets[fold.held_out],
                rows.say_of(fold),
                np.concatenate([text_strangeness(strangeness[number], own) for own in chunks]),
            )

        like, parts, rounded, choosing = None, [], [], []
        if folds:
            crossed = networks.train(folds, counts[:-1], probes[:-1])
            for number, own in enumerate(crossed.own_logits):
                parts.append(held(number, own[0]))
                rounded.append(held(number, own[1]))
                choosing.append(held(number, crossed.logits[number][0]))
            like = None if len(final.held_out) else crossed.history
            say(f"Training the model that ships, on {len(rows.learned(final)):,} rows.")
        trained = networks.train([final], counts[-1:], probes[-1:], like)
        networks.ship(trained.weights)
        history = like or trained.history
        say(f"Kept epoch {best_epoch(history)}.")

        validation = held(-1, trained.logits[0][0])
        chosen_on = HeldOutLogits.joined(choosing if like else [validation])
        head = self._head(chosen_on, final)
        weights = arrays_of(network.weights) | self._wide_path(head, svms)
        weights[STRANGENESS] = strangeness[-1]
        model = Model(
            self._manifest(settings, head, history), rules, words, weights, onnx_graphs(network)
        )
        self._say_abstention(head)
        held_out = None
        if folds:
            held_out = self._cross_fit(parts, rounded)
        elif len(final.held_out):
            examples = rows.examples.take(final.held_out)
            held_out = HeldOut(
                examples, self._answers(head, validation), weights=validation.weights
            )
        baseline = None
        if svms and self.with_baseline:
            [answers] = self._out_of_fold(parts, [parts], baseline=True) if folds else [None]
            own_head = self._head(chosen_on, final, baseline=True)
            baseline = Baseline(svms, self._prior(final), own_head, rows.labels, rules, answers)
        checkpoint, teacher = networks.checkpoint.path, rows.soft.teacher if rows.soft else None
        return Fitted(model, rows.splits, history, held_out, baseline, checkpoint, teacher)

    @property
    def _is_pretrained(self) -> bool:
        return self.settings.fits_pretrained and not self.earlier

    def _tokenise(self) -> tuple[Corpus, TextRules, Witnesses]:
        """Which numbers are codes is known only once they have been counted."""
        rows, counted = self.rows, self.rows.counted(self.rows.splits.final)
        parts = [*rows.texts, rows.names if self._is_pretrained else []]
        sentences = self.settings.reads_sentences
        with self.progress.bar("Tokenising", sum(map(len, parts))) as advance:
            corpus = Corpus(itertools.chain(*parts), current_rules(codes=None), sentences, advance)
        codes = set(self.earlier.rules.codes if self.earlier else ())
        if corpus.numbers:
            codes.update(
                choose_codes(corpus, Witnesses(corpus, counted, rows.kinships), self.settings)
            )
            corpus.keep_only(codes)
        return corpus, current_rules(codes), Witnesses(corpus, counted, rows.kinships)

    def _fit_svms(self, corpus: Corpus, folds: list[Fold]) -> tuple[Svms | None, list[np.ndarray]]:
        """Returns the last fold's, and each fold's held-out logits."""
        wide, labels = self.settings.is_stacked, len(self.rows.classes)
        if not wide and not self.with_baseline:
            return None, [np.zeros((0, len(fold.held_out), labels), "f") for fold in folds]
        logits, done = [], itertools.count(1)
        with self.progress.bar("Fitting the SVMs", labels * len(folds)) as advance:
            for fold in folds:
                svms = Svms.fit(corpus, self.rows, fold, wide, lambda: advance(next(done)))
                logits.append(svms.logits(corpus, fold.held_out))
        return svms, logits

    def _start(
        self, corpus: Corpus, words: list[str], table: np.ndarray, svms: Svms | None
    ) -> tuple[Network, Settings, Ragged]:
        """The untrained network, what the data makes of the settings, and each token's ids."""
        rows, ngrams = self.rows, 0
        if svms and self.settings.is_stacked:
            ngrams = len(svms.ngrams.hashes)
        if len(words) == len(RESERVED) and ngrams < 2:
            raise InputError(
                f"No word occurs in {self.settings.min_texts} unrelated training texts, so there "
                "is nothing to learn from. Add texts, use pretrained vectors, or lower min_texts."
            )
        spellings, unknown = corpus.spellings(Vocabulary(words))
        self.progress.say(
            f"Vocabulary: {len(words):,} words"
            + f" and {ngrams - 1:,} n-grams" * bool(ngrams)
            + f". {unknown[corpus.tokens.values].mean():.1%} of the tokens are unknown."
        )
        # Windows of the output layer past the longest text would never be trained.
        lengths = TokenIds(corpus.tokens, spellings).lengths[rows.learned(rows.splits.final)]
        longest = self.settings.max_length if self.earlier else int(lengths.max())
        settings = dataclasses.replace(
            self.settings,
            vectors=public_name(self.settings.vectors),
            embedding_size=table.shape[1],
            max_length=min(self.settings.max_length, longest),
            ngrams=ngrams,
        )
        plain = dataclasses.replace(settings, precision="float32")
        network = build_network(plain, len(words), len(rows.classes))
        network.get_layer("embedding").set_weights([table])
        if self.earlier:
            _take_over(network, words, rows.labels, self.earlier, self.label_map)
        elif settings.task.independent:
            # Most labels are rare, and the first steps would be spent on learning only that.
            network.get_layer("logits").bias.assign(np.log(rows.task.odds(self.objective.shares)))
        return network, settings, spellings

    def _strangeness(self, counts: np.ndarray, ranks: np.ndarray, words: list[str]) -> np.ndarray:
        """Each token's. What the model to start from was used to doesn't become strange."""
        own, earlier = token_strangeness(counts, ranks), self.earlier
        if earlier and STRANGENESS in earlier.weights:
            known = _places(earlier.words, words)
            own[known] = np.minimum(own[known], earlier.weights[STRANGENESS])
        return own

    def _prior(self, fold: Fold) -> np.ndarray:
        return prior_logits(self.rows.shares(fold), self.rows.task)

    def _head(self, held: HeldOutLogits, fold: Fold, baseline: bool = False) -> Head:
        """For the scorers that were fitted on this fold."""
        objective = dataclasses.replace(self.objective, shares=self.rows.shares(fold))
        if baseline:
            held = dataclasses.replace(held, strangeness=None)
            return fit_head(held, objective, [PLAIN, *[PRIOR] * (objective.metric != "accuracy")])
        scorers = [NETWORK, PRIOR, PLAIN, BAYES] if self.settings.is_stacked else [NETWORK]
        decisions = self.settings.target_precision, self.settings.off_topic_share
        return fit_head(held, objective, scorers, *decisions)

    def _answers(self, head: Head, held: HeldOutLogits) -> Answers:
        return head.answers(held.logits, self.rows.labels, held.strangeness)

    def _out_of_fold(
        self, parts: list[HeldOutLogits], variants: list[list[HeldOutLogits]], baseline: bool
    ) -> list[Answers]:
        """Each variant's answers. A fold's rows are answered by a head that the others fitted."""
        heads = [
            self._head(HeldOutLogits.joined(parts[:i] + parts[i + 1 :]), fold, baseline)
            for i, fold in enumerate(self.rows.splits.folds[: self.rows.splits.scored])
        ]
        return [
            functools.reduce(operator.add, map(self._answers, heads, own, strict=False))
            for own in variants
        ]

    def _cross_fit(self, parts: list[HeldOutLogits], rounded: list[HeldOutLogits]) -> HeldOut:
        splits = self.rows.splits
        scored = splits.folds[: splits.scored]
        plain, compact = self._out_of_fold(parts, [parts, rounded], baseline=False)
        return HeldOut(
            self.rows.examples.take(np.concatenate([fold.held_out for fold in scored])),
            plain,
            float(np.mean([len(fold.train) for fold in scored]) / len(splits.final.train)),
            compact,
            np.repeat(np.arange(len(scored)), [len(fold.held_out) for fold in scored]),
            np.concatenate([part.weights for part in parts[: len(scored)]]),
        )

    def _wide_path(self, head: Head, svms: Svms | None) -> dict[str, np.ndarray]:
        """Its weights: the SVMs' own, mixed."""
        if svms is None or not self.settings.is_stacked:
            return {}
        of_network, of_prior, *others = head.mix.tolist()
        mix = "Mix: {:.2f} × network + {:.2f} × TF-IDF + {:.2f} × naive Bayes."
        self.progress.say(mix.format(of_network, *others))
        bias = head.offset + of_prior * self._prior(self.rows.splits.final)
        models = list(zip(others, svms.models, strict=True))
        return {
            "wide-hashes": svms.ngrams.hashes,
            "wide-idf": svms.ngrams.idf,
            "wide-kernel": np.asarray(sum(share * own.kernel for share, own in models), "f"),
            "wide-bias": np.asarray(sum(share * own.bias for share, own in models) + bias, "f"),
            "wide-network_weight": np.asarray(of_network, "f"),
        }

    def _manifest(self, settings: Settings, head: Head, history: History) -> Manifest:
        earlier = self.earlier.manifest.vectors if self.earlier else []
        return Manifest(
            settings,
            self.rows.labels,
            self.rows.classes,
            head.calibration,
            uuid.uuid4().hex,
            vectors=earlier
            + [own for own in credit_vectors(settings.vectors) if own not in earlier],
            training_families=self.rows.families,
            history=history,
            best_epoch=best_epoch(history),
        )

    def _say_abstention(self, head: Head) -> None:
        say = self.progress.say
        if (threshold := head.calibration.abstain_below) == NEVER:
            say(
                f"No threshold shows a precision of {self.settings.target_precision:.1%} on the "
                "held-out rows, so the model will always abstain. Lower target_precision, or add "
                "rows."
            )
        elif threshold is not None:
            say(f"The model abstains below a confidence of {threshold:.3f}.")


def _take_over(
    network: Network, words: list[str], labels: list[str], earlier: Model, label_map: LabelMap
) -> None:
    """Copies every weight that the earlier model has.

    A label starts at the mean of those that were merged into it, and a new one at that of all.
    """
    rows, columns = _places(earlier.words, words), label_map.sources(earlier.manifest.labels)
    for weight in network.weights:
        layer, old = weight.path.partition("/")[0], earlier.weights[name_of(weight)]
        value = old
        if layer == "embedding":
            value = weight.numpy()
            value[rows] = old
        elif layer == "logits":
            mean = old.mean(axis=-1)
            own = [old[..., columns[name]].mean(-1) if name in columns else mean for name in labels]
            value = np.stack(own, axis=-1)
        weight.assign(value)


def _places(names: list[str], among: list[str]) -> list[int]:
    index = {name: i for i, name in enumerate(among)}
    return [index[name] for name in names]
