import dataclasses
import re
import shlex
import shutil

import pytest

from bgru_caru import TextClassifier
from bgru_caru.cli import COMMANDS
from bgru_caru.data import source
from bgru_caru.data.tables.writers import write_excel
from bgru_caru.datasets import load_dataset
from bgru_caru.runtime.settings import Settings
from tests.helpers import (
    ROOT,
    TINY_FLAGS,
    command,
    exporting,
    python,
    small_defaults,
    toy_examples,
    write_csv,
)

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_python_snippets_run_in_order(here):
    text = "\n".join(page.read_text("utf-8") for page in PAGES)
    snippets, names = re.findall(r"```python\n(.*?)```", text, re.DOTALL), {}
    assert snippets
    for snippet in snippets:
        with small_defaults(), exporting(graph="tf.saved_model" in snippet, verified=False):
            exec(snippet, names)


def shell_commands():
    """The guide's have a test of their own."""
    text = "\n".join(page.read_text("utf-8") for page in PAGES if page.name != "guide.md")
    lines = "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).replace("\\\n", "")
    lines = re.sub(r"\./run (train|eval)\.py", r"bgru-caru \1", lines)
    lines = lines.replace("./run -m bgru_caru", "bgru-caru")
    return [shlex.split(line, comments=True) for line in lines.splitlines()]


def test_the_commands_run(own_run, here, monkeypatch, holdout):
    """A training is tiny, has the sample for any named set, and stops short of its export."""
    shutil.copytree(own_run[0], here, dirs_exist_ok=True)
    for version in "78":
        shutil.copytree("saved_models/bgru_att_tickets/1", f"saved_models/reviews/{version}")
    shutil.copytree("saved_models/bgru_att_tickets/1", "saved_models/auto_tickets/1")
    rows = list(zip(*toy_examples(20, seed=9), strict=True))
    for name in ("new.csv", "labelled_today.csv"):
        write_csv(name, [("Message", "Verdict"), *rows])
    write_excel(here / "new.xlsx", ["Message", "Verdict"], map(list, rows))
    for name in ("more_tickets.txt", "imdb_sentences.txt"):
        (here / name).write_text("so great\n")
    (here / "answers.jsonl").write_text('{"text": "so great", "probabilities": {"good": 0.9}}\n')
    monkeypatch.setattr(source, "load_dataset", lambda *_: load_dataset("sample"))
    monkeypatch.setattr("bgru_caru.experiment.plan.check_teacher", lambda name, _: name)
    monkeypatch.setattr("bgru_caru.cli.serve.supervise", lambda *_: None)
    monkeypatch.setenv("BGRU_CARU_TOKEN", "a-long-token")
    ours = [words[1:] for words in shell_commands() if words[0] == "bgru-caru"]
    assert {words[0] for words in ours} == set(COMMANDS)
    for words in map(list, dict.fromkeys(map(tuple, ours))):
        with monkeypatch.context() as patch:
            # A teacher and several devices have tests of their own. Here they go as far as a plan.
            if re.search("--teacher|--unlabelled|--distribute", " ".join(words)):
                patch.setattr("bgru_caru.experiment.run.train_and_export", lambda *_, **__: None)
                patch.setattr("bgru_caru.cli.train.start_tensorflow", lambda _: ("CPU", None))
            if words[0] == "train":
                patch.setattr(TextClassifier, "export", lambda *_: here)
                words += [*TINY_FLAGS, "--vectors=none", "--epochs=1", "--max_examples=200"]
                words += ["--epoch_steps=1", "--adversarial=0"]
                words += ["--folds=10", "--max_folds=1"]
            command(*words, *["--encoder=none"] * (words[0] == "audit"))


def test_the_benchmarks_take_the_flags_that_they_are_given():
    used = {}
    for words in shell_commands():
        if words[:2] == ["./run", "-m"] and words[2].startswith(("benchmarks.", "pretraining")):
            used.setdefault(words[2], []).extend(word for word in words if word.startswith("--"))
    assert used
    for module, flags in used.items():
        if flags:
            python("-m", module, *flags, "--only_check_args", cwd=ROOT)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = "".join(page.read_text("utf-8").split("```")[::2])
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            assert anchor in slugs, name


def test_every_setting_is_documented():
    usage = (ROOT / "docs" / "usage.md").read_text("utf-8")
    assert [
        field.name
        for field in dataclasses.fields(Settings)
        if field.metadata.get("flag", True) and f"--{field.name}`" not in usage
    ] == []
