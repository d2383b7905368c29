"""Where a Hugging Face model's files are kept."""

from pathlib import Path

from bgru_caru.files import AnyPath, cache_folder, data_folder

_A_DAY = 86_400


def repo_and_revision(source: str) -> tuple[str, str]:
    """Of `REPO`, `REPO@REVISION`, or a folder."""
    repo, _, revision = (source, "", "") if Path(source).is_dir() else source.partition("@")
    return repo, revision or "main"


def hub_cache(repo: str, data_dir: AnyPath | None) -> Path | None:
    """The `cache_dir` to give the hub's client. None is the hub's own, which other programs share.

    That serves when the user has chosen no data folder, and for a model that is already in it.
    """
    from huggingface_hub import constants  # Loading a model needn't wait for this.

    # People set a huge timeout to have none, and the client's sockets overflow past 24 days.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _A_DAY)
    folder = data_folder(data_dir)
    # Any revision counts, because revisions share the files that they have in common.
    shared = Path(constants.HF_HUB_CACHE, f"models--{repo.replace('/', '--')}")
    if folder == cache_folder() or any(shared.glob("snapshots/*/*.safetensors")):
        return None
    return folder / "huggingface"
