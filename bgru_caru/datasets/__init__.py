"""The named data sets."""

from collections.abc import Callable
from pathlib import Path

from bgru_caru.datasets import pang_lee, sample, sst
from bgru_caru.datasets.examples import Dataset
from bgru_caru.errors import unknown
from bgru_caru.files import AnyPath, data_folder

DATASETS: dict[str, Callable[[Path], Dataset]] = {
    "sample": sample.load_sample,
    "mr": pang_lee.MR,
    "subj": pang_lee.SUBJ,
    "sst1": sst.SST5,
    "sst5": sst.SST5,
    "sst2": sst.SST2,
}


def load_dataset(name: str, data_dir: AnyPath | None = None) -> Dataset:
    """Reads a data set from the data folder, downloading it first if it isn't there."""
    if name not in DATASETS:
        raise unknown("data set", name, DATASETS)
    return DATASETS[name](data_folder(data_dir))
