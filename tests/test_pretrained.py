"""`auto` with its defaults, which start from the network that ships in the package."""

import itertools
from pathlib import Path

import huggingface_hub
import numpy as np
import pytest

from bgru_caru import TextClassifier, load
from bgru_caru.data.ragged import Ragged
from bgru_caru.pretrained import english
from bgru_caru.runtime.vocabulary import RESERVED
from bgru_caru.training.pretrained_start import sentence_vectors
from bgru_caru.training.recipe import Shape, choose
from pretraining.student import Stage, Student
from pretraining.targets import Targets
from pretraining.texts import Text, without
from pretraining.variants import variants
from pretraining.vocabulary import written

REQUESTS = {
    "money": ["send ten dollars to my sister", "what is left in my bank account"],
    "food": ["how long do i boil an egg", "find me a recipe for soup"],
    "weather": ["will it rain tomorrow", "how cold is it outside"],
}
# None has a telling word in common with those.
NEW = {"money": "pay off the loan", "food": "bake some bread", "weather": "a sunny forecast"}


@pytest.fixture(autouse=True)
def _no_downloads(monkeypatch):
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", None)


def test_two_rows_to_a_label_are_enough_and_training_can_go_on_from_the_export(tmp_path):
    texts = [text for own in REQUESTS.values() for text in own]
    first = TextClassifier(verbose=False, epochs=1).fit(texts, np.repeat([7, 8, 9], 2))
    version = first.export(tmp_path, force=True)
    assert load(version).predict(list(NEW.values())).tolist() == [7, 8, 9]
    assert load(version).explain("please bake it").strongest(1)[0].text == "bake"
    assert english.FILE.stat().st_size < 5e6

    again = TextClassifier(init_from=version, verbose=False, learning_rate=0).fit(
        texts, [7] * 3 + [9] * 3
    )
    assert again.manifest.settings.vectors == "english"
    before, after = (each.predictor.model.weights["logits-kernel"] for each in (first, again))
    np.testing.assert_allclose(after, before, atol=1e-6)


def test_it_learns_a_label_that_only_the_order_of_the_words_tells():
    places = ["paris", "london", "berlin", "rome", "boston", "tokyo", "dublin", "vienna"]
    asks = ["i need a train", "book me a flight", "is there a bus", "cancel my ride", "a taxi"]
    rows = [
        (f"{ask} {' '.join([f'from {ends[0]}', f'to {ends[1]}'][::order])}", label)
        for ask, place, order in itertools.product(asks, places, (1, -1))
        for label, ends in [("out", ["home", place]), ("back", [place, "home"])]
    ]
    train, validation, test = (
        zip(*own, strict=True) for own in (rows[:96], rows[96:128], rows[128:])
    )
    classifier = TextClassifier(verbose=False, epochs=3).fit(*train, tuple(validation))
    assert classifier.score(*test) > 0.95


def test_no_fold_starts_from_a_probe_that_saw_its_rows():
    """A probe has most of its own rows right, whatever their labels are."""
    random = np.random.default_rng(0)
    texts = list(map(" ".join, random.choice(english.read_words()[1_000:3_000], (80, 3))))
    shuffled = random.integers(2, size=80)
    classifier = TextClassifier(verbose=False, epochs=1, epoch_steps=1, adversarial=0)
    history = classifier.fit(texts, shuffled).manifest.history
    assert history[0]["validation_accuracy"] < 0.65 < 0.8 < history[0]["accuracy"]


def test_its_vectors_keep_the_small_words_apart():
    rests = [
        "is the king buried",
        "was the first to sail there",
        "sells fresh fish",
        "did she meet",
    ]
    vectors = sentence_vectors([f"{word} {rest}" for rest in rests for word in ("who", "where")])
    differences = vectors[::2] - vectors[1::2]
    assert np.corrcoef(differences).min() > 0.5


def test_its_states_come_to_rest_on_a_repeated_token():
    """If they were chaotic, rounding would decide such a text's answer, and training overflow."""
    words = ["!", "ha", "1", *english.read_words()[len(RESERVED) : 300]]
    vectors = sentence_vectors([f"{word} " * count for word in words for count in (150, 156)])
    assert np.linalg.norm(vectors[::2] - vectors[1::2], axis=1).max() < 0.1


@pytest.mark.parametrize(
    ("text", "chosen", "network"),
    [
        ("a plain text", {}, "bgru_att_bag"),
        ("très bien", {"dropout": 0.4, "units": 128}, "bgru_att_bag"),
        pytest.param("so it goes. " * 100, {"adversarial": 0.05}, "bgru_att_bag", id="long"),
        ("很好吃", {}, "bgru_att_max"),
        ("a plain text", {"units": 64}, "bgru_att_max"),
        ("a plain text", {"vectors": "none"}, "bgru_att_max"),
        ("a plain text", {"network": "bgru_att"}, "bgru_att"),
    ],
)
def test_only_a_network_that_the_weights_fit_is_fine_tuned(text, chosen, network):
    settings, pretrained = choose(Shape.of([text]), chosen), network == "bgru_att_bag"
    assert (settings.network, settings.fits_pretrained) == (network, pretrained)
    assert settings.adversarial == (0.05 if pretrained else 0.2)
    assert chosen.items() <= vars(settings).items()


def test_many_rows_start_from_its_vectors_alone_unless_an_encoder_labelled_them():
    plain, taught = (choose(Shape.of(["a b"] * 30_000), {}, taught=own) for own in (False, True))
    assert (plain.vectors, plain.fits_pretrained, taught.fits_pretrained) == (
        "english",
        False,
        True,
    )


def test_its_table_serves_other_networks_at_any_size():
    vectors, words = english.EnglishVectors(40), english.read_words()
    assert {"n't", "'s", "00000"} <= vectors.public_words
    spelled = [words[row] for row in vectors.subwords(["dogsled"])[0]]
    assert spelled[0] == "dogs" and "".join(spelled).replace("##", "") == "dogsled"
    dog, puppy, tax = vectors.embed(["dog", "puppy", "tax"], seed=0)
    assert dog.shape == (40,) and dog @ puppy > 2 * abs(dog @ tax)


def test_pretraining_drops_the_scored_rows_however_they_are_written():
    texts = [Text("a", each) for each in ("It's fine.", "Other", "other!", "...")]
    assert without(texts, ["it 's  FINE"]) == [texts[1]]


def test_a_teacher_reads_the_ids_as_a_text_and_finds_each_in_it():
    words = ["do", "n't", "charm", "##ing", "!"]
    assert written(range(5), words) == (" don't charming !", [1, 3, 7, 12, 16])


def test_variants_keep_the_small_words_and_replace_about_half_of_the_others():
    words, table = english.read_words()[:600], english.EnglishVectors(20).table[:600]
    small, rare = words.index("the"), words.index("house")
    texts = Ragged(np.tile([small, rare], 2_000), np.full(500, 8))
    made = variants(texts, words, table, np.random.default_rng(0))
    assert len(made) == 500 and made.lengths.sum() == len(made.values)
    shares = [np.mean(made.values == each) for each in (small, rare)]
    assert shares == pytest.approx([0.5, 0.25], abs=0.03)


def test_pretraining_learns_its_targets_resumes_and_writes_what_the_package_reads(
    tmp_path, monkeypatch
):
    for name, value in {"_HELD_OUT": 32, "_BATCH_SIZE": 32, "_WARM_UP": 2}.items():
        monkeypatch.setattr(f"pretraining.student.{name}", value)
    random, words = np.random.default_rng(0), [*RESERVED, *(f"w{i}" for i in range(397))]
    lengths = np.r_[np.ones(397, int), random.integers(2, 4, 403)]
    texts = Ragged(np.r_[np.arange(3, 400), random.integers(3, 400, lengths[397:].sum())], lengths)
    table = random.normal(size=(400, 300)).astype("f")
    sums = np.add.reduceat(table[texts.values], texts.starts)
    vectors = np.c_[sums, sums[:, :84] + random.normal(size=(800, 84))].astype("f")
    states = (7 * table[texts.values, :8]).astype(np.int8)
    rows = texts.values, lengths, np.sign(sums[:, 0]), np.array([700, 500])
    targets = Targets(np.array(words), table, *rows, vectors[:700], states, vectors[:500])

    student, said = Student(targets), []
    stage = Stage(epochs=3, rate=4e-3, settles=True)
    student.train(stage, tmp_path / "student.npz", said.append)
    weights = student.weights()
    missed = [float(line.partition("minilm ")[2].split()[0]) for line in said]
    assert missed[2] < 0.6 * missed[0]
    student.network.set_weights([0 * each for each in student.network.get_weights()])
    student.train(stage, tmp_path / "student.npz", said.append)
    assert len(said) == 3

    shipped = set(np.load(english.FILE))
    monkeypatch.setattr(english, "FILE", Path(tmp_path, "english.npz"))
    english.write(words, student.weights(), english.FILE)
    assert (english.read_words(), set(np.load(english.FILE))) == (words, shipped)
    for name, own in english.read_weights(list(weights)).items():
        np.testing.assert_allclose(own, weights[name], atol=np.abs(own).max() / 13)
