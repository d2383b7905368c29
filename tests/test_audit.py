"""Finding wrong labels: the command, the function, and the report's lists."""

import html
import json
import re

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest

from bgru_caru import InputError
from bgru_caru.data.examples import Examples
from bgru_caru.data.families import with_families
from bgru_caru.evaluation.reliability import Reliability
from bgru_caru.evaluation.scores import Scores
from bgru_caru.labelling.auditing import audit
from bgru_caru.labelling.likeness import centred
from bgru_caru.labelling.neighbours import Neighbours
from bgru_caru.reports.charts import precision_by_share
from bgru_caru.reports.run_report import RunFacts, run_report
from tests.helpers import command, made_up_messages, read_csv, write_csv, write_encoder

TOPICS = {"billing": "invoice refund", "login": "password locked", "parcel": "courier delayed"}
WRONG = [7, 50, 101]


def tickets(count=150):
    """Made-up texts with two words on their topic. Those in `WRONG` have the next topic's label."""
    names, fillers = list(TOPICS), made_up_messages(count)[0]
    texts = [f"{text} {TOPICS[names[i % 3]]}" for i, text in enumerate(fillers)]
    return texts, [names[(i + (i in WRONG)) % 3] for i in range(count)]


def run(dataset, *flags, **options):
    return command("audit", f"--dataset={dataset}", "--encoder=none", *flags, **options)


def test_wrong_labels_come_first_with_their_lines_and_every_row_keeps_its_cells(here):
    texts, labels = tickets()
    rows = [(f"{i:03}", *row) for i, row in enumerate(zip(texts, labels, strict=True))]
    rows.append(("new", "not labelled yet", ""))
    write_csv("tickets.csv", [("id", "text", "label"), *rows])
    result = run("tickets.csv", "--output=audit.csv")
    written = read_csv("audit.csv")
    assert {int(row["id"]) for row in written[:3]} == set(WRONG)
    for row in written[:3]:
        assert row["suggested_label"] == list(TOPICS)[int(row["id"]) % 3]
        assert set(row["evidence"].split(", ")[:2]) == set(TOPICS[row["suggested_label"]].split())
        assert f"Line {row['line']}: " in result.stdout
    assert "probably wrong: 3 of 150." in result.stdout
    by_line = sorted(written, key=lambda row: int(row["line"]))
    assert [(row["id"], row["text"], row["label"]) for row in by_line] == rows
    assert (written[-1]["id"], written[-1]["suspicion"]) == ("new", "")


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "xlsx", "parquet"])
def test_the_output_is_read_as_the_input_was_and_can_be_audited_again(here, suffix):
    texts, labels = tickets()
    pa.parquet.write_table(pa.table({"text": texts, "label": labels}), "tickets.parquet")
    run("tickets.parquet", f"--output=audit.{suffix}")
    facts = [command("check", name, "--json") for name in ("tickets.parquet", f"audit.{suffix}")]
    assert (
        len({str(sorted(json.loads(each.stdout)["label_counts"].items())) for each in facts}) == 1
    )
    run(f"audit.{suffix}", "--output=again.csv")
    again = read_csv("again.csv")
    assert list(again[0])[2:] == ["line", "suggested_label", "suspicion", "evidence", "conflict"]
    assert {row["text"] for row in again[:3]} == {texts[row] for row in WRONG}
    assert max(int(row["line"]) for row in again[:3]) <= 4


@pytest.mark.parametrize("names", [("Ticket", "Verdict"), ("Body", "category")])
def test_a_suggestion_is_never_taken_for_the_label(here, names):
    write_csv("own.csv", [names, *zip(*tickets(), strict=True)])
    run("own.csv", "--output=audit.csv")
    facts = json.loads(command("check", "audit.csv", "--json").stdout)
    assert (*facts["text_columns"], *facts["label_columns"]) == names


def test_a_users_column_keeps_its_name_and_a_file_with_no_header_gets_one(here):
    rows = list(zip(*tickets(), strict=True))
    write_csv("own.csv", [("text", "label", "line"), *((*row, "=1+1") for row in rows)])
    assert "'new_line'" in run("own.csv", "--output=audit.csv").stderr
    run("audit.csv", "--output=again.csv")
    assert list(read_csv("again.csv")[0]) == list(read_csv("audit.csv")[0])
    assert {row["line"] for row in read_csv("again.csv")} == {"'=1+1"}
    write_csv("bare.csv", rows)
    run("bare.csv", "--noheader", "--output=audit.csv")
    assert list(read_csv("audit.csv")[0])[:3] == ["text", "label", "line"]


def test_copies_of_a_wrong_row_dont_vouch_for_each_other_and_conflicts_are_listed(here):
    texts, labels = tickets()
    texts += [f"Re: {texts[7]}"] * 6 + [f"Fwd: {texts[0]}"]
    labels += [labels[7]] * 6 + ["parcel"]
    write_csv("tickets.csv", [("text", "label"), *zip(texts, labels, strict=True)])
    found = json.loads(run("tickets.csv", "--json", "--output=audit.csv").stdout)
    assert {each["line"] - 2 for each in found["likely_wrong"]} == {*WRONG, *range(150, 157)}
    assert found["conflicts"] == [[2, 158]]
    assert {row["line"] for row in read_csv("audit.csv") if row["conflict"]} == {"2", "158"}


def test_only_labels_that_mean_the_same_are_a_confused_pair():
    texts, labels = tickets(240)
    split = [3 if each == "billing" and i % 2 else len(each) for i, each in enumerate(labels)]
    [pair] = audit(texts, split, encoder="none").pairs
    assert pair[:2] == (3, 7)
    assert 0.3 < pair.confusion < 0.7
    assert audit(texts, labels, encoder="none").pairs == []


def test_a_label_that_is_missing_or_extra_is_found_among_several(here):
    random, texts, true = np.random.default_rng(0), made_up_messages(240)[0], []
    for i in range(len(texts)):
        true.append(sorted(random.choice(list(TOPICS), 1 + i % 2, replace=False).tolist()))
        texts[i] += "".join(f" {TOPICS[name]}" for name in true[i])
    given = [*true]
    given[1], given[2] = true[1][:1], sorted(TOPICS.keys() - {min(TOPICS.keys() - set(true[2]))})
    write_csv("tags.csv", [("text", "labels"), *zip(texts, map("|".join, given), strict=True)])
    run("tags.csv", "--output=audit.csv")
    top = {int(row["line"]) - 2: row["suggested_label"] for row in read_csv("audit.csv")[:2]}
    assert top == {row: "|".join(true[row]) for row in (1, 2)}
    first = min(audit(texts, given, encoder="none").rows[:2])
    assert first.suggested_label == tuple(true[1])
    assert set(first.words[:2]) == set(TOPICS[true[1][1]].split())


def test_neither_the_order_of_the_rows_nor_blocks_of_them_hide_a_wrong_label(monkeypatch):
    monkeypatch.setattr("bgru_caru.labelling.suspects.BLOCK_ROWS", 100)
    texts, labels = tickets(290)
    forward, backward = (audit(texts[::way], labels[::way], encoder="none") for way in (1, -1))
    assert {each.row for each in forward.rows[:3]} == set(WRONG)
    assert [each[1:] for each in sorted(forward.rows)] == [
        each[1:] for each in sorted(backward.rows, reverse=True)
    ]


def test_the_closed_form_is_a_regression_that_is_fitted_without_the_family():
    random = np.random.default_rng(0)
    vectors, targets = (random.normal(size=(12, size)).astype("f") for size in (5, 3))
    families = np.array([0, 1, 2, 1, 3, 4, 5, 1, 6, 7, 7, 8])
    ridge, means = Neighbours(vectors, None, families).scores(targets := np.abs(targets))
    vectors = centred(vectors)
    for row, kernel in enumerate(whole := vectors @ vectors.T + 0.1):
        rest = families != families[row]
        weights = np.linalg.solve(whole[rest][:, rest] + 2 * np.eye(rest.sum()), targets[rest])
        np.testing.assert_allclose(ridge[row], kernel[rest] @ weights, atol=1e-5)
        sums, sizes = vectors[rest].T @ targets[rest], targets[rest].sum(axis=0) + 0.5
        lengths = np.sqrt(np.square(sums).sum(axis=0) + 0.05 * sizes**2)
        np.testing.assert_allclose(means[row], vectors[row] @ sums / lengths, atol=1e-5)


def test_an_encoder_finds_what_the_words_alone_cant(here):
    """Each text is a word that no other has, and the encoder knows its topic."""
    random = np.random.default_rng(0)
    words = ["".join(random.choice(list("abcdefghijklmnopqrstuvwxyz"), 9)) for _ in range(150)]
    table = np.eye(3)[np.arange(150) % 3] + random.normal(0, 0.1, (150, 3))
    for encoder, finds in [(write_encoder(here / "own", words, table), True), ("none", False)]:
        top = audit(words, tickets()[1], encoder=encoder).rows[:3]
        assert ({each.row for each in top} == set(WRONG)) == finds


def test_the_datas_own_model_is_found_and_gives_only_its_held_out_answers(own_run, monkeypatch):
    monkeypatch.chdir(own_run[0])
    result = run("tickets.csv", "--json")
    answered = int(re.search(r"held-out answers for (\d+)", result.stderr)[1])
    assert 100 < answered < 400
    # The fixture changes every thirtieth label.
    assert {each["line"] % 30 for each in json.loads(result.stdout)["likely_wrong"]} == {2}


def test_what_cant_be_audited_is_refused_and_nothing_is_overwritten(here, own_run):
    texts, labels = tickets()
    before = write_csv("a.csv", [("text", "label"), *zip(texts, labels, strict=True)]).read_bytes()
    model = own_run[0] / "saved_models" / "bgru_att_tickets"
    for flag, message in [
        ("--output=a.csv", "is the input too"),
        ("--output=a.pdf", "ends in .csv"),
        ("--encoder=minilm", "Choose auto, none"),
        ("--encoder=hf:.", "--encoder=none needs no download"),
        (f"--model_dir={model}", "other labels"),
    ]:
        assert message in run("a.csv", flag, status=1).stderr
    assert (here / "a.csv").read_bytes() == before
    assert "--dataset=" in command("audit", status=2).stderr
    with pytest.raises(InputError, match="needs 10 different texts"):
        audit(texts[:6] * 9, labels[:6] * 9, encoder="none")
    with pytest.raises(InputError, match="at least two labels"):
        audit(texts, ["one"] * len(texts), encoder="none")


def test_texts_with_no_words_are_ranked_like_any_other():
    texts, labels = tickets()
    texts[:4] = "", "?!", "\ud800", "12345"
    assert np.isfinite([each.suspicion for each in audit(texts, labels, encoder="none").rows]).all()


def test_a_runs_report_has_its_suspects_and_its_precision_curve(own_run):
    folder, result = own_run
    page = (folder / json.loads(result.stdout)["report"]).read_text("utf-8")
    text = html.unescape(re.search(r'id="suspects".*?<bdi>(.*?)</bdi>', page, re.DOTALL)[1])
    [row] = [row for row in read_csv(folder / "tickets.csv") if row["Message"] == text]
    assert int(row["Id"]) % 30 == 0
    assert re.search(r'id="precision".*?share answered.*?this model', page, re.DOTALL)


def test_the_reports_lists_show_texts_as_text_and_mask_what_is_private():
    texts, labels = tickets(240)
    texts[7] += " <script>x</script> ann@example.com"
    labels = ["<i>" if each == "billing" and i % 2 else each for i, each in enumerate(labels)]
    rows = with_families(Examples([*texts, texts[7]], [*labels, "login"]))
    scores = Scores(rows.labels, rows.labels, sorted(set(labels)))
    found = audit(rows.texts, rows.labels, encoder="none")
    page = run_report(RunFacts("title", [], [], scores, audit=(rows, found)))
    for name in ("suspects", "conflicts", "pairs"):
        table = page.partition(f'id="{name}"')[2].partition("</table>")[0]
        assert ("&lt;i&gt;" if name == "pairs" else "&lt;script&gt;") in table
    assert not re.search("<script|<i>|example.com", page)


def test_no_threshold_parts_rows_of_the_same_confidence():
    reliability = Reliability(np.array([0.6, 0.9, 0.6, 0.5]), np.array([1, 1, 0, 0]) > 0, None)
    assert precision_by_share(reliability, 4) == [(0.9, 0.25, 1), (0.6, 0.75, 2 / 3), (0.5, 1, 0.5)]
