import pickle

import numpy as np
import pytest
from PIL import Image
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV

from fastimpl import TextureClassifier
from fastimpl.app.samples import TEXTURES, texture
from refimpl.testing import assert_identical

LABELS = [name for name in TEXTURES for _ in range(3)]
EXAMPLES = [texture(name, seed, 64 + 8 * seed) for name in TEXTURES for seed in range(3)]
QUERIES = [texture(name, 9, 96) for name in TEXTURES]
PAPER = {"features": "obif", "scales": (1, 2)}
SETTINGS = [
    {},
    {"classifier": "crc"},
    *({**PAPER, "classifier": name} for name in ("nnc", "nmc", "src", "crc", "lrc", "innc")),
    {**PAPER, "pooling": "pyramid", "levels": (1, 2)},
    {**PAPER, "pooling": "regions", "levels": (1, 2), "lda": True},
    {**PAPER, "pooling": "regions", "wta_hashes": 400},
    {"features": "bif", "scaling": "shrink", "wta_hashes": 500, "classifier": "nnc"},
]


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_each_setting_names_the_textures_and_survives_saving(settings, tmp_path):
    fitted = TextureClassifier(**settings).fit(EXAMPLES, LABELS)
    assert fitted.predict(QUERIES).tolist() == list(TEXTURES)
    fitted.save(tmp_path / "gallery")
    loaded = TextureClassifier.load(tmp_path / "gallery")
    assert_identical(loaded.decision_function(QUERIES), fitted.decision_function(QUERIES))
    refitted = clone(loaded).fit(EXAMPLES, LABELS)
    assert_identical(refitted.decision_function(QUERIES), fitted.decision_function(QUERIES))


@pytest.mark.parametrize(
    "settings", [{}, {**PAPER, "classifier": "crc"}, {**PAPER, "classifier": "innc"}], ids=str
)
def test_the_backends_give_the_same_scores(settings):
    fast, reference = (
        TextureClassifier(**settings, backend=backend).fit(EXAMPLES[::2], LABELS[::2]).class_scores(QUERIES)
        for backend in ("fast", "reference")
    )
    if settings.get("classifier") == "crc":  # BLAS meets the textbook form to 1e-9
        np.testing.assert_allclose(fast, reference, rtol=1e-9)
    else:
        assert_identical(fast, reference)


@pytest.mark.parametrize(
    "change",
    [
        *(
            {"features": "bif"},
            {"scales": (1, 3)},
            {"orientations": 3},
            {"scaling": "shrink"},
            {"leak": 0.05},
        ),
        *({"pooling": "regions"}, {"levels": (1, 3)}, {"classifier": "src"}, {"regularisation": 0.1}),
        *({"lda": True}, {"wta_hashes": 90}, {"wta_window": 3}),
    ],
    ids=str,
)
def test_every_option_changes_the_scores(change):
    base = {**PAPER, "pooling": "pyramid", "levels": (1, 2), "classifier": "crc", "wta_hashes": 100}
    before, after = (
        TextureClassifier(**options).fit(EXAMPLES, LABELS).class_scores(QUERIES)
        for options in (base, base | change)
    )
    assert not np.allclose(before, after)


def test_paths_and_arrays_are_the_same_images(tmp_path):
    paths = [tmp_path / f"{number}.png" for number in range(len(EXAMPLES))]
    for path, image in zip(paths, EXAMPLES, strict=True):
        Image.fromarray(image).save(path)
    from_paths, from_arrays = (TextureClassifier().fit(images, LABELS) for images in (paths, EXAMPLES))
    assert_identical(from_paths.class_scores(QUERIES), from_arrays.class_scores(np.stack(QUERIES)))


@pytest.mark.parametrize(
    "labels", [[10, 9, -1], [2.0, 10.0, 3.0], [True, False], ["b", "=1+1", "é"]], ids=str
)
def test_labels_keep_their_type_and_order_through_a_gallery(labels, tmp_path):
    count = len(labels)
    TextureClassifier().fit(EXAMPLES[: 3 * count], np.repeat(labels, 3)).save(tmp_path / "gallery")
    loaded = TextureClassifier.load(tmp_path / "gallery")
    assert_identical(loaded.classes_.tolist(), sorted(labels))
    assert_identical(loaded.predict(QUERIES[:count]).tolist(), labels)
    assert_identical([decision.label for decision in loaded.decide(QUERIES[:count])], labels)


def test_with_two_classes_the_decision_is_the_lead_of_the_second():
    fitted = TextureClassifier().fit(EXAMPLES[:6], LABELS[:6])
    assert np.sign(fitted.decision_function(QUERIES[:2])).tolist() == [-1, 1]


def test_a_decision_has_the_runner_up_and_the_margin():
    fitted = TextureClassifier().fit(EXAMPLES, LABELS)
    (scores,), (decision,) = fitted.class_scores(QUERIES[:1]), fitted.decide(QUERIES[:1])
    second, first = np.argsort(scores)[-2:]
    assert (decision.label, decision.runner_up) == (TEXTURES[first], TEXTURES[second])
    assert (decision.score, decision.margin) == (scores[first], scores[first] - scores[second])


def test_renaming_the_classes_changes_no_decision():
    renamed = dict(zip(TEXTURES, "edcba", strict=True))
    before = TextureClassifier().fit(EXAMPLES, LABELS).class_scores(QUERIES)
    after = TextureClassifier().fit(EXAMPLES, [renamed[label] for label in LABELS]).class_scores(QUERIES)
    np.testing.assert_allclose(after[:, ::-1], before, atol=1e-6)


def test_a_big_class_and_duplicates_take_nothing_from_the_small_ones():
    crowd = [texture("cells", seed, 64) for seed in range(100, 250)] * 2
    fitted = TextureClassifier().fit(EXAMPLES + crowd, LABELS + ["cells"] * 300)
    assert fitted.predict(QUERIES).tolist() == list(TEXTURES)


def test_one_example_of_each_class_is_enough():
    assert TextureClassifier().fit(EXAMPLES[2::3], TEXTURES).predict(QUERIES).tolist() == list(TEXTURES)


def test_it_works_in_a_grid_search_and_through_pickle():
    search = GridSearchCV(TextureClassifier(**PAPER), {"classifier": ["nnc", "crc"]}, cv=3).fit(
        EXAMPLES, LABELS
    )
    assert pickle.loads(pickle.dumps(search.best_estimator_)).score(QUERIES, TEXTURES) == 1


def test_saving_replaces_a_gallery_and_nothing_else(tmp_path):
    TextureClassifier().fit(EXAMPLES, LABELS).save(tmp_path / "gallery")
    smaller = TextureClassifier(**PAPER).fit(EXAMPLES[:6], LABELS[:6])
    smaller.save(tmp_path / "gallery")
    loaded = TextureClassifier.load(tmp_path / "gallery")
    assert (loaded.features, len(loaded.examples_)) == ("obif", 6)
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(FileExistsError, match="notes"):
        smaller.save(tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "mine"


@pytest.mark.parametrize(
    ("options", "images", "labels", "cause"),
    [
        ({}, EXAMPLES, LABELS[1:], "15 images but 14 labels"),
        ({}, EXAMPLES[:3], LABELS[:3], "only one class"),
        ({}, EXAMPLES[:2], [0.5, 0.7], "continuous"),
        ({}, [EXAMPLES[0], np.full((9, 9), 3)], ["a", "b"], "image 1: .*constant"),
        ({}, [EXAMPLES[0], "absent.png"], ["a", "b"], "absent.png"),
        ({}, EXAMPLES[0], LABELS, "put it in a list"),
        ({"features": "sift"}, EXAMPLES, LABELS, "features must be one of"),
        ({"scales": (1, 2)}, EXAMPLES, LABELS, "scales: applies only"),
        ({"lda": True}, EXAMPLES, LABELS, "paper's classifiers"),
        ({"features": "bif", "classifier": "ridge"}, EXAMPLES, LABELS, "needs the features auto"),
        ({"features": "bif", "scales": (0, 1)}, EXAMPLES, LABELS, "sigma|scale"),
        ({"features": "obif", "scales": (1, 2, 3, 4, 5, 6)}, EXAMPLES, LABELS, "limit"),
        ({"backend": "gpu"}, EXAMPLES, LABELS, "backend"),
        ({}, ["absent.png"] * 100_002, ["a", "b"] * 50_001, "the limit is 100,000"),
        ({"features": "obif", "scales": (1, 2, 3, 4)}, ["absent.png"] * 5000, ["a", "b"] * 2500, "limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_its_cause(options, images, labels, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        TextureClassifier(**options).fit(images, labels)


def test_predicting_needs_fitting_and_takes_no_images_too():
    with pytest.raises(NotFittedError):
        TextureClassifier().predict(QUERIES)
    assert TextureClassifier().fit(EXAMPLES, LABELS).predict([]).shape == (0,)


def test_a_very_large_picture_keeps_its_scale():
    fine = texture("cells", 0, 256)
    coarse = fine.repeat(3, axis=0).repeat(3, axis=1)
    classifier = TextureClassifier().fit([fine, coarse], ["fine", "coarse"])
    assert classifier.predict([np.tile(coarse, (1, 14))]).tolist() == ["coarse"]
