"""The scikit-learn fronts of the texture paper's steps."""

import pickle
from unittest.mock import patch

import numpy as np
import pytest
from PIL import Image
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import fastimpl
import refimpl
from fastimpl.app import samples
from fastimpl.app.texture import estimators as steps
from refimpl.testing import assert_identical

CLASSIFIERS = {
    "nnc": steps.NearestNeighbourClassifier,
    "nmc": steps.NearestMeanClassifier,
    "src": steps.SparseClassifier,
    "crc": steps.CollaborativeClassifier,
    "innc": steps.IterativeNeighboursClassifier,
    "lrc": steps.LinearRegressionClassifier,
}
LABELS = ["weave", "grain", "cells"] * 4


@pytest.fixture(scope="module")
def images():
    return [samples.texture(name, seed, 96 + seed) for seed, name in enumerate(LABELS)]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator",
    [*(kind() for kind in CLASSIFIERS.values()), steps.WtaHasher(), steps.LdaProjection()],
    ids=repr,
)
def test_scikit_learns_checks_pass(estimator):
    check_estimator(estimator)


@pytest.mark.parametrize("pooling", ["none", "regions"])
@pytest.mark.parametrize("method", CLASSIFIERS)
def test_a_pipeline_gives_the_scores_of_the_whole_classifier(images, method, pooling):
    options = {"features": "bif", "scales": (1, 2), "pooling": pooling}
    pipeline = make_pipeline(
        steps.BifFeatures(**options), steps.WtaHasher(64), steps.LdaProjection(), CLASSIFIERS[method]()
    )
    whole = fastimpl.TextureClassifier(classifier=method, wta_hashes=64, lda=True, **options)
    pipeline = pickle.loads(pickle.dumps(clone(pipeline).fit(images[:9], LABELS[:9])))
    assert_identical(
        pipeline.decision_function(images[9:]),
        whole.fit(images[:9], LABELS[:9]).decision_function(images[9:]),
    )


def test_a_search_over_features_and_classifiers_finds_a_good_pair(images):
    pipeline = Pipeline([("features", steps.BifFeatures()), ("classifier", steps.SparseClassifier())])
    grid = {"features__scales": [(1,), (1, 2, 4)], "classifier__regularisation": [5.0, 0.01]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(images, LABELS)
    assert search.best_params_["classifier__regularisation"] == 0.01
    assert search.best_score_ == 1


def test_features_come_alike_from_paths_arrays_and_either_backend(images, tmp_path):
    Image.fromarray(images[0]).save(tmp_path / "first.png")
    expected = fastimpl.root_normalised([fastimpl.bif_histogram(image) for image in images[:2]])
    for backend in ("fast", "reference"):
        vectors = steps.BifFeatures(backend=backend).fit_transform(iter([tmp_path / "first.png", images[1]]))
        assert_identical(vectors, expected.astype(np.float32))
    assert steps.BifFeatures().transform([]).shape == (0, 1296)


@pytest.mark.parametrize(
    "change",
    [{"scales": (1, 2)}, {"orientations": 2}, {"scaling": "shrink"}, {"leak": 0.1}, {"levels": (2, 1)}],
    ids=str,
)
def test_each_feature_parameter_changes_the_vectors(images, change):
    features = steps.BifFeatures("obif", pooling="pyramid", levels=(1, 2))
    assert not np.array_equal(
        features.transform(images[:1]), features.set_params(**change).transform(images[:1])
    )


@pytest.mark.parametrize(
    ("estimator", "change"),
    [
        (steps.WtaHasher(8), {"n_hashes": 9}),
        (steps.WtaHasher(8), {"window": 3}),
        (steps.WtaHasher(8), {"seed": 1}),
        (steps.LdaProjection(), {"regularisation": 1.0}),
        *((CLASSIFIERS[method](), {"regularisation": 0.5}) for method in ("src", "crc", "innc", "lrc")),
    ],
    ids=str,
)
def test_each_other_parameter_changes_the_result(estimator, change):
    examples, queries = np.random.default_rng(0).random((2, 12, 6))

    def result(step):
        step.fit(examples, LABELS)
        return step.transform(queries) if hasattr(step, "transform") else step.decision_function(queries)

    assert not np.array_equal(result(estimator), result(clone(estimator).set_params(**change)))


def test_each_transformer_can_give_a_table_and_read_one(images, tmp_path):
    pandas = pytest.importorskip("pandas")
    paths = [tmp_path / f"{number}.png" for number in range(len(images))]
    for path, image in zip(paths, images, strict=True):
        Image.fromarray(image).save(path)
    table = pandas.DataFrame({"file": map(str, paths)}, index=range(50, 62))
    chain = make_pipeline(steps.BifFeatures(scales=(1,)), steps.WtaHasher(8), steps.LdaProjection())
    expected = clone(chain).fit_transform(images, LABELS)
    projected = chain.set_output(transform="pandas").fit_transform(table, LABELS)
    assert projected.columns.tolist() == ["ldaprojection0", "ldaprojection1"]
    assert projected.index.tolist() == table.index.tolist()
    assert_identical(projected.to_numpy(), expected)
    assert chain[0].transform(table).columns.tolist() == [f"biffeatures{bin}" for bin in range(6)]


@pytest.mark.filterwarnings("error")
def test_one_example_of_many_classes_is_not_taken_for_regression():
    assert steps.NearestNeighbourClassifier().fit(np.eye(30), range(30)).score(np.eye(30), range(30)) == 1
    pictures = np.random.default_rng(0).integers(256, size=(30, 32, 32), dtype=np.uint8)
    assert len(fastimpl.TextureClassifier().fit(pictures, range(30)).classes_) == 30


def test_every_estimator_is_a_top_level_name():
    assert all(getattr(fastimpl, name) is getattr(steps, name) for name in steps.__all__)


def test_the_reference_backend_runs_the_oracle():
    with patch.object(refimpl, "class_scores", wraps=refimpl.class_scores) as oracle:
        steps.SparseClassifier().fit(np.eye(2), [5, 7]).predict(np.eye(2))
        assert not oracle.called
        labels = steps.SparseClassifier(backend="reference").fit(np.eye(2), [7, 5]).predict(np.eye(2))
        assert oracle.called
    assert labels.tolist() == [7, 5]


def test_queries_may_have_other_numbers_of_cells_than_the_examples():
    classifier = steps.NearestNeighbourClassifier().fit(np.eye(4).reshape(2, 2, 4), ["a", "b"])
    assert classifier.n_features_in_ == 4
    assert classifier.predict([np.eye(4)[1:].tolist()]).tolist() == ["b"]


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (steps.BifFeatures("auto"), "features must be one of bif, obif"),
        (steps.BifFeatures(scales=[0]), "scale"),
        (steps.BifFeatures(backend="gpu"), "backend"),
        (steps.WtaHasher(window=1), "window must be at least 2"),
        (steps.LdaProjection(-1), "regularisation"),
        (steps.SparseClassifier(0), "regularisation"),
    ],
    ids=str,
)
def test_bad_parameters_are_named_by_fit(estimator, cause):
    with pytest.raises(ValueError, match=cause):
        estimator.fit(np.eye(3), [0, 1, 2])
