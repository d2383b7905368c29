"""How TensorFlow's threads are best spent on these networks."""

import os
import sys
from contextlib import suppress

import tensorflow as tf


def share_cores() -> None:
    """Gives each op half of the cores, because two loops always run side by side.

    The setting is the whole process's. So it yields to one that the user made, and does nothing
    once TensorFlow has started.
    """
    threading = tf.config.threading
    if "TF_NUM_INTRAOP_THREADS" in os.environ or threading.get_intra_op_parallelism_threads():
        return
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    with suppress(RuntimeError):
        threading.set_intra_op_parallelism_threads(max(cores // 2, 1))
