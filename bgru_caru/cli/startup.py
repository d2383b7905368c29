"""Starting TensorFlow for a command."""

import json
import logging
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from bgru_caru.config import Settings
from bgru_caru.errors import InputError
from bgru_caru.export.versions import read_metadata


def start_tensorflow(bidirectional: bool = False, distribute: str | None = None) -> tuple[str, Any]:
    """Imports TensorFlow without its noise. Returns the devices in words, and any strategy."""
    if distribute == "workers":
        _check_cluster()
    os.environ["KERAS_BACKEND"] = "tensorflow"
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    logging.getLogger("absl").setLevel(logging.ERROR)
    # Some lines are written straight to the descriptor, before any log level is read.
    stderr = os.dup(2)
    with tempfile.TemporaryFile() as noise:
        sys.stderr.flush()
        os.dup2(noise.fileno(), 2)
        try:
            import tensorflow as tf

            # The two directions' loops run side by side, so each op gets half of the cores.
            if bidirectional and "TF_NUM_INTRAOP_THREADS" not in os.environ:
                tf.config.threading.set_intra_op_parallelism_threads(max(_cores() // 2, 1))
            tf.get_logger().setLevel(logging.ERROR)
            # Workers must meet before anything else starts the runtime.
            strategies = {
                "mirrored": tf.distribute.MirroredStrategy,
                "workers": tf.distribute.MultiWorkerMirroredStrategy,
            }
            strategy = strategies[distribute]() if distribute else None
            gpus = tf.config.list_logical_devices("GPU")
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
    device = "GPU" if gpus else "CPU"
    return f"{device} × {strategy.num_replicas_in_sync}" if strategy else device, strategy


def _check_cluster() -> None:
    try:
        config = json.loads(os.environ["TF_CONFIG"])
        config["cluster"][config["task"]["type"]][config["task"]["index"]]
    except (LookupError, ValueError, TypeError) as error:
        raise InputError(
            "--distribute=workers needs TF_CONFIG to name the workers and this one, as in "
            '{"cluster": {"worker": ["a:2222", "b:2222"]}, "task": {"type": "worker", "index": 0}}.'
        ) from error


def start_for(*versions: Path) -> None:
    """Starts TensorFlow as suits these exports."""
    models = [Settings(**read_metadata(version)["settings"]) for version in versions]
    start_tensorflow(bidirectional=not any(settings.reads_sentences for settings in models))


def _cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
