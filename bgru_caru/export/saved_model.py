"""A predictor as a SavedModel, and back."""

import dataclasses
import json
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from bgru_caru.config import Settings
from bgru_caru.export import versions
from bgru_caru.files import check_writable, scratch_folder
from bgru_caru.models import build_network
from bgru_caru.predictor import Predictor
from bgru_caru.text.vocabulary import Vocabulary


def write_export(predictor: Predictor, facts: dict[str, Any], export_dir: Path) -> Path:
    """Writes the next version, with the facts in its metadata, and returns its folder."""
    check_writable(export_dir, "--export_dir")
    # Only what serving needs is tracked, which leaves the optimiser's state behind.
    root = tf.Module()
    root.weights = {_name(weight): weight.value for weight in predictor.network.weights}
    root.table = predictor.vocabulary.table
    root.serve = predictor.serve
    metadata = {
        **facts,
        "format_version": versions.FORMAT_VERSION,
        "labels": predictor.labels,
        "settings": dataclasses.asdict(predictor.settings),
    }
    with scratch_folder(export_dir) as scratch:
        tf.saved_model.save(root, str(scratch), {"serving_default": root.serve})
        (scratch / versions.METADATA.parent).mkdir()
        (scratch / versions.METADATA).write_text(json.dumps(metadata, indent=2, sort_keys=True))
        (scratch / versions.VOCABULARY).write_text(json.dumps(predictor.vocabulary.words))
        return versions.publish(scratch, export_dir)


def read_export(version: Path, metadata: dict[str, Any]) -> Predictor:
    """Rebuilds the network and fills it by name. The stored graph is a program, and isn't read."""
    try:
        settings = Settings(**metadata["settings"])
        words = json.loads((version / versions.VOCABULARY).read_bytes())
        vocabulary = Vocabulary(words, settings.reads_sentences)
        network = build_network(settings, len(vocabulary), len(metadata["labels"]))
        stored = tf.train.load_checkpoint(str(version / "variables" / "variables"))
        for weight in network.weights:
            weight.assign(stored.get_tensor(f"weights/{_name(weight)}/.ATTRIBUTES/VARIABLE_VALUE"))
    except (OSError, ValueError, LookupError, TypeError, RuntimeError, tf.errors.OpError) as error:
        raise versions.damaged(version, error) from error
    return Predictor(settings, vocabulary, network, metadata["labels"])


def _name(weight: keras.Variable) -> str:
    """Such as "bgru-forward-cell-kernel". A checkpoint would escape a slash."""
    return str(weight.path).replace("/", "-")
