"""Starting TensorFlow for a command."""

import json
import logging
import os
import sys
import tempfile
from typing import Any

from bgru_caru.errors import InputError


def start_tensorflow(distribute: str | None = None) -> tuple[str, Any]:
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

            from bgru_caru.models.threads import share_cores

            share_cores()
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
