"""Methods to set beside the default search: RootSIFT, and the default with one part changed."""

from dataclasses import asdict

import numpy as np

import fastimpl
from fastimpl.app.retrieval.auto import Auto
from fastimpl.app.retrieval.method import DESCRIPTORS, Ranked
from refimpl.extensions.region_search.scoring import NEIGHBOURS


def plain_votes(query, collection):
    near = collection.nearest(query[DESCRIPTORS], NEIGHBOURS)
    return fastimpl.adaptive_votes(near.distances, near.images, near.rows, collection.counts)


def by_score(scores, top):
    return [Ranked(image, scores[image]) for image in np.argsort(-scores, kind="stable")[:top].tolist()]


class RootSift:
    """OpenCV's SIFT, square-rooted, with the default's working size, L1 neighbours and adaptive votes."""

    longest_side = fastimpl.SearchParameters().longest_side

    def describe(self, picture):
        import cv2

        _, rows = cv2.SIFT_create().detectAndCompute(picture.grey, None)
        rows = np.empty((0, 128)) if rows is None else rows
        roots = np.sqrt(rows / np.maximum(rows.sum(axis=1, keepdims=True), 1))
        return {DESCRIPTORS: np.minimum(np.rint(512 * roots), 255).astype(np.uint8)}

    def rank(self, query, collection, top):
        return by_score(plain_votes(query, collection), top)


class Unverified(Auto):
    def rank(self, query, collection, top):
        return by_score(self.scores(query, collection), top)


class Without(Auto):
    def __init__(self, histogram):
        super().__init__()
        self.histogram = histogram

    def similarity(self, name, query, collection):
        return super().similarity(name, query, collection) * (name != self.histogram)


class NoExpansion(Auto):
    def expanded_votes(self, best, collection):
        return np.zeros(len(collection.counts))


class NoVotes(Auto):
    def votes(self, query, collection):
        return np.zeros(len(collection.counts))


class NoCentrality(Auto):
    def votes(self, query, collection):
        return plain_votes(query, collection)


class OneKind(Auto):
    """Only the upright rows (0) or the turned ones (1). Steps that expect both kinds get them twice."""

    def __init__(self, half):
        super().__init__()
        self.half = half

    def describe(self, picture):
        return self.changed(super().describe(picture), lambda rows: np.split(rows, 2)[self.half])

    def match(self, query, stored):
        return super().match(self.doubled(query), self.doubled(stored))

    def expanded_votes(self, best, collection):
        return super().expanded_votes(self.doubled(best), collection)

    def doubled(self, description):
        return self.changed(description, lambda rows: np.tile(rows, (2, 1)))

    def changed(self, description, change):
        return description | {name: change(description[name]) for name in (DESCRIPTORS, "frames")}


def with_parameters(**changes):
    return Auto(asdict(fastimpl.SearchParameters(**changes)))


ABLATIONS = {
    "The default": Auto(),
    "No upright patches": OneKind(1),
    "No turned patches": OneKind(0),
    "No colour in the patches": with_parameters(colour_gain=0),
    "No mean removed from the cells": with_parameters(mean_removed=0),
    "400 regions": with_parameters(max_regions=400),
    "The paper's MSER settings": with_parameters(
        delta=10, min_area=50, max_area=0.2, max_variation=0.45, min_diversity=0.2
    ),
    "No votes": NoVotes(),
    "No weight on the query's middle": NoCentrality(),
    "No palette": Without("palette"),
    "No detail in the palette": with_parameters(detail_edges=()),
    "No spectrum": Without("spectrum"),
    "No query expansion": NoExpansion(),
    "No verification": Unverified(),
}
