"""The package, installed away from the checkout, beside the dependencies of the tests."""

import json
import shutil
import subprocess

import pytest

from tests.helpers import ROOT, TINY_FLAGS, python

PIP_OPTIONS = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index"]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_trains_and_exports(source, tmp_path):
    project = tmp_path / "project"
    junk = shutil.ignore_patterns(
        ".*", "__pycache__", "*.egg-info", "build", "runs", "saved_models"
    )
    shutil.copytree(ROOT, project, ignore=junk)
    if source == "wheel":
        python("-m", "pip", "wheel", *PIP_OPTIONS, "--wheel-dir", tmp_path, project)
        [requirement] = tmp_path.glob("*.whl")
    else:
        git = ["git", "-C", project, "-c", "user.name=test", "-c", "user.email=test@example.com"]
        for command in (["init"], ["add", "."], ["commit", "-m", "Test"]):
            subprocess.run([*git, *command], check=True, capture_output=True)
        requirement = f"git+{project.as_uri()}"
    site = tmp_path / "site"
    python("-m", "pip", "install", *PIP_OPTIONS, "--target", site, requirement)
    shutil.rmtree(project)
    assert {path.name for path in site.iterdir() if path.suffix == ""} == {"bin", "bgru_caru"}

    options = {"cwd": tmp_path, "PYTHONPATH": str(site)}
    run = python("-v", site / "bin" / "bgru-caru", "train", *TINY_FLAGS, "--json", **options)
    assert str(site / "bgru_caru") in run.stderr
    assert str(ROOT / "bgru_caru") not in run.stderr
    assert (tmp_path / json.loads(run.stdout)["model_dir"] / "saved_model.pb").exists()
