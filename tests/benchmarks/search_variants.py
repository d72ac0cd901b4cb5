"""Methods to set beside the default search: RootSIFT, and the default with one part changed."""

from dataclasses import asdict

import numpy as np

import fastimpl
from fastimpl.app.retrieval.auto import DIRECT, Auto
from fastimpl.app.retrieval.method import DESCRIPTORS, Ranked

SIFT_NEIGHBOURS = 20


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
        near = collection.nearest(query[DESCRIPTORS], SIFT_NEIGHBOURS)
        return by_score(
            fastimpl.adaptive_votes(near.distances, near.images, near.rows, collection.counts), top
        )


class Unverified(Auto):
    """The scores alone, which is all that the variants below change."""

    budget = DIRECT

    def rank(self, query, collection, top):
        (lookup,) = self.lookups(query, [self.budget], collection)
        similarities = [self.similarity(name, query, collection) for name in ("palette", "spectrum")]
        return by_score(self.scores(query, lookup, similarities, collection), top)


class Without(Unverified):
    def __init__(self, histogram):
        super().__init__()
        self.histogram = histogram

    def similarity(self, name, query, collection):
        return super().similarity(name, query, collection) * (name != self.histogram)


class NoExpansion(Unverified):
    def expanded_votes(self, best, collection):
        return np.zeros(len(collection.counts))


class NoVotes(Unverified):
    def votes(self, picture, lookup, collection, centrality_power=0):
        return np.zeros(len(collection.counts))


class NoCentrality(Unverified):
    def votes(self, picture, lookup, collection, centrality_power=0):
        return super().votes(picture, lookup, collection)


class NoUpright(NoExpansion):
    budget = DIRECT._replace(upright=0, turned=DIRECT.upright)


class NoTurned(Unverified):
    budget = DIRECT._replace(turned=0)


def with_parameters(**changes):
    return Unverified(asdict(fastimpl.SearchParameters(**changes)))


ABLATIONS = {
    "The default's scores, before verification": Unverified(),
    "No upright patches looked up": NoUpright(),
    "No turned patches looked up": NoTurned(),
    "No colour in the patches": with_parameters(colour_gain=0),
    "No mean removed from the cells": with_parameters(mean_removed=0),
    "400 regions": with_parameters(max_regions=400),
    "The paper's MSER settings": with_parameters(
        delta=10, min_area=50, max_area=0.2, max_variation=0.45, min_diversity=0.2
    ),
    "No votes": NoVotes(),
    "No weight on the query's middle": NoCentrality(),
    "No joint colour histogram": Without("palette"),
    "No spectrum": Without("spectrum"),
    "No query expansion": NoExpansion(),
}
