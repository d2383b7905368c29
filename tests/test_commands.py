import json
import re

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from bgru_caru.runtime.model import Model
from tests.helpers import ROOT, TINY_FLAGS, command, evaluate, python, train


@pytest.fixture(scope="module")
def first_run(once):
    return once("first_run", lambda folder: (folder, train(*TINY_FLAGS, "--json", cwd=folder)))


def metadata(version):
    return json.loads((version / "assets.extra" / "metadata.json").read_text())


def test_eval_gives_the_score_that_train_gave(first_run):
    folder, run = first_run
    trained = json.loads(run.stdout)
    assert trained["model_dir"] == "saved_models/auto_sample/1"
    assert trained["labels"] == ["negative", "positive"]
    scored = json.loads(evaluate("--json", cwd=folder).stdout)
    assert scored.pop("left_out_as_seen") == 0
    assert scored.items() <= trained.items()
    assert metadata(folder / trained["model_dir"])["scores"]["test"].items() <= trained.items()

    report = command("eval", "--model_dir", folder / "saved_models/auto_sample").stdout
    assert f"Accuracy  {trained['accuracy']:.2%} (95% interval" in report
    assert f"Macro-F1  {trained['macro_f1']:.2%}" in report
    assert re.search(r"negative +{} +{}\n".format(*trained["confusion"][0]), report)


def test_progress_goes_to_stderr_without_tensorflows_noise(first_run):
    stderr = first_run[1].stderr
    assert "\r" not in stderr and "%|" not in stderr
    assert "Epoch 2: loss" in stderr
    assert not re.search("WARNING|Warning|oneDNN|cuda|tensorflow", stderr)


def test_tensorboard_can_read_the_logs(first_run):
    [logs] = (first_run[0] / "runs" / "auto_sample" / "logs").iterdir()
    events = EventAccumulator(str(logs)).Reload()
    assert [event.step for event in events.Tensors("validation_accuracy")] == [1, 2]


def test_a_seed_repeats_a_run_in_another_process_and_another_seed_does_not(first_run, here):
    for seed in (0, 1):
        command("train", *TINY_FLAGS, f"--seed={seed}", "--export_dir=out", "--force")
    first, again, other = (
        b"".join(own.tobytes() for _, own in sorted(Model.read(version).weights.items()))
        for version in (first_run[0] / "saved_models/auto_sample/1", here / "out/1", here / "out/2")
    )
    assert first == again != other


def test_folds_score_every_row_once_and_eval_finds_the_exported_fold(here):
    flags = [*TINY_FLAGS, "--model=bgru_att", "--vectors=word2vec", "--folds=2", "--json"]
    result = json.loads(command("train", *flags).stdout)
    assert result["examples"] == sum(fold["examples"] for fold in result["folds"]) == 1000
    scored = json.loads(command("eval", "--model=bgru_att", "--json").stdout)
    assert result["folds"][0].items() <= scored.items()
    assert not list(here.glob("runs/*/checkpoints/*"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "--model=bert"], "Unknown model 'bert'. Choose one of: auto, bgru_att_pool"),
        (["train", "--dataset=nope"], "Unknown data set 'nope'. Choose one of: sample"),
        (["train", "--epochs=0"], "epochs must be a whole number of at least 1"),
        (["train", "--pool_size=big"], "pool_size must be a whole number"),
        (["train", "--preset=paper"], "preset is a setting of bgru_att_pool, bgru_att, caru"),
        (["train", "--teacher_epochs=2"], "goes with --teacher"),
        (["train", "--encoder=hf:some/model"], "goes with --unlabelled"),
        (["train", "--unlabelled=file", "--soft_labels=file"], "not both"),
        (["train", "--teacher=roberta"], "--teacher must be hf:REPO"),
        (["train", "--soft_labels=file"], "file has no soft labels"),
        (["train", "--epoch=3"], "Did you mean: epoch"),
        (["train", "mr"], "Unexpected argument 'mr'"),
        (["train", "--max_folds=2"], "goes with --folds"),
        (["train", "--export_dir=file/model"], "Can't write to file/model"),
        (["train", "--run_dir=file"], "Can't write to file"),
        (["train", "--export_dir=a", "--run_dir=a/b"], "inside the export folder"),
        (["train", "--vectors=glove"], "Unknown vectors 'glove'"),
        (["train", "--vectors=file"], "Can't read file as word vectors"),
        (
            ["train", "--vectors=hf:some/model"],
            "Can't get tokenizer.json from https://huggingface.co",
        ),
        (["eval"], "There is no export in saved_models"),
        (["eval", "--model_dir=file"], "There is no exported model in file"),
        (["train", "--test_file=nope.csv"], "There is no --test_file nope.csv"),
        (["train", "--init_from=file"], "There is no exported model in file"),
        (["train", "--dataset=file"], "file has texts but no labels"),
        (["check"], "Name one file"),
        (["predict"], "There is no export in saved_models"),
        (["compare", "file"], "Usage: bgru-caru compare OLD NEW"),
        (["fit"], "Unknown command 'fit'"),
    ],
)
def test_bad_input_gets_a_short_error_and_leaves_nothing(arguments, message, tmp_path):
    (tmp_path / "file").write_text("some notes")
    result = python("-m", "bgru_caru", *arguments, cwd=tmp_path, check=False, HF_HUB_OFFLINE="1")
    assert result.returncode in (1, 2)
    assert message in result.stderr.splitlines()[-1]
    assert len(result.stderr.splitlines()) <= 5
    assert not result.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


@pytest.mark.parametrize("flag", ["--help", "--mistyped"])
@pytest.mark.parametrize("script", ["train.py", "eval.py"])
def test_help_and_mistakes_are_answered_without_tensorflow(script, flag):
    result = python("-X", "importtime", ROOT / script, flag, check=False)
    assert ("--dataset" in result.stdout) == (result.returncode == 0) == (flag == "--help")
    assert "bgru_caru.cli" in result.stderr
    assert "tensorflow" not in result.stderr


@pytest.mark.parametrize("name", ["check", "predict", "explain", "compare"])
def test_the_other_commands_have_help_without_tensorflow(name):
    result = python("-X", "importtime", "-m", "bgru_caru", name, "--help")
    assert "--text_column" in result.stdout
    assert "tensorflow" not in result.stderr
