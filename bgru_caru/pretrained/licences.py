"""The terms of the vectors that a model starts from, which it carries on in its weights."""

from bgru_caru.pretrained import hub_sources
from bgru_caru.pretrained.files import GLOVE, GLOVE_NAMES
from bgru_caru.pretrained.hub_cache import repo_and_revision
from bgru_caru.runtime.defaults import E5, ENGLISH_VECTORS, JOINED_VECTORS

UNKNOWN = "unknown"
_HUB = "https://huggingface.co"
# As each model's card has it, at the revision that our defaults are pinned to.
_HUB_LICENCES = {
    "distilbert/distilgpt2": "Apache-2.0",
    "sentence-transformers/all-MiniLM-L6-v2": "Apache-2.0",
    "google-bert/bert-base-multilingual-cased": "Apache-2.0",
    "intfloat/e5-small-v2": "MIT",
}
# As the authors' README has it, at github.com/stanfordnlp/GloVe.
_GLOVE_LICENCE = "PDDL-1.0"


def credit_vectors(name: str) -> list[dict[str, str]]:
    """The `source` and `licence` of each outside table in `name`, which is a `public_name`."""
    if name in ("none", "word2vec"):
        return []
    if name == ENGLISH_VECTORS:  # Our own work, with the models that it learned from.
        return [{"source": name, "licence": "MIT"}, *credit_vectors(f"{JOINED_VECTORS}+{E5}")]
    if name in GLOVE_NAMES:
        return [{"source": name, "url": GLOVE.url, "licence": _GLOVE_LICENCE}]
    if name.startswith("hf:"):
        return [_credit_hub(source) for source in hub_sources(name)]
    return [{"source": name, "licence": UNKNOWN}]


def _credit_hub(source: str) -> dict[str, str]:
    repo, revision = repo_and_revision(source)
    credit = {"source": f"hf:{source}", "licence": _HUB_LICENCES.get(repo, UNKNOWN)}
    if "/" in repo:  # A bare name may be a folder's.
        credit["url"] = f"{_HUB}/{repo}/tree/{revision}"
    return credit
