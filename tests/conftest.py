import os
from pathlib import Path

import pytest

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

from bgru_caru.config import DOCUMENT_MODELS, MODEL_DEFAULTS
from tests.helpers import TINY, toy_examples

# Read now, because the tests below run with another cache folder.
os.environ.setdefault("HF_HOME", str(Path("~/.cache/huggingface").expanduser()))
REAL_DATA = os.environ.pop("BGRU_CARU_DATA_DIR", None)


@pytest.fixture(autouse=True, scope="session")
def _own_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def real_data():
    if not REAL_DATA:
        pytest.skip("BGRU_CARU_DATA_DIR isn't set")
    return Path(REAL_DATA).resolve()


@pytest.fixture(scope="session", params=MODEL_DEFAULTS)
def trained(request):
    """A tiny classifier of each model that has learned the toy task."""
    from bgru_caru import TextClassifier

    settings = TINY | {"epochs": 12, "max_length": 7, "dropout": 0.1, "batch_size": 10}
    if request.param in DOCUMENT_MODELS:
        settings["features"] = 32
    return TextClassifier(request.param, **settings).fit(*toy_examples(600))


@pytest.fixture(scope="session")
def exported(trained, tmp_path_factory):
    return trained.export(tmp_path_factory.mktemp("export"))
