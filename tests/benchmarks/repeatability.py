"""Repeatability and matching score of two MSER detectors, by the protocol of Mikolajczyk et al. 2005."""

from typing import NamedTuple

import cv2
import numpy as np

import fastimpl
from tests.benchmarks.opencv_regions import WINDOW_IN_SIZES, detector

NORMAL_RADIUS = 30
LEAST_OVERLAP = 0.6
PATCH = 41
MAGNIFICATION = 3
DIRECTIONS = 36


class Ellipses(NamedTuple):
    """Each is the unit disc under x -> frame @ x + centre, in (column, row) order."""

    centre: np.ndarray
    frame: np.ndarray

    def __getitem__(self, chosen):
        return Ellipses(self.centre[chosen], self.frame[chosen])

    @property
    def radius(self):
        return np.sqrt(abs(np.linalg.det(self.frame)))

    def mapped(self, homography):
        """Under the homography's affine approximation at each centre."""
        point = self.centre @ homography[:, :2].T + homography[:, 2]
        centre = point[:, :2] / point[:, 2:]
        jacobian = (homography[:2, :2] - centre[:, :, None] * homography[2, :2]) / point[:, 2, None, None]
        return Ellipses(centre, jacobian @ self.frame)

    def within(self, image):
        reach = np.linalg.norm(self.frame, axis=2)
        return ((self.centre >= reach) & (self.centre + reach <= image.shape[::-1])).all(axis=1)


def ellipses_of(centroid, covariance):
    return Ellipses(centroid, 2 * np.linalg.cholesky(covariance + np.eye(2) / 12))


def our_ellipses(image):
    regions = fastimpl.mser(image)
    return ellipses_of(regions.centroid[:, ::-1], regions.covariance[:, ::-1, ::-1])


def opencv_ellipses(image):
    pixels, _ = detector(image.size).detectRegions(image)
    return ellipses_of(
        np.array([one.mean(axis=0) for one in pixels]), np.array([np.cov(one.T, bias=True) for one in pixels])
    )


def overlaps(first, second):
    """Intersection over union for each pair, both enlarged until the first's radius is 30 pixels."""
    turn = np.arange(400) + 0.5
    disc = np.sqrt(turn / len(turn)) * np.array([np.cos(turn * 2.399963), np.sin(turn * 2.399963)])
    result = np.zeros((len(first.centre), len(second.centre)))
    inverse, second_radius = np.linalg.inv(second.frame), second.radius
    for row, centre, frame, radius in zip(result, first.centre, first.frame, first.radius, strict=True):
        area, offset = (second_radius / radius) ** 2, (centre - second.centre) * radius / NORMAL_RADIUS
        near = np.linalg.norm(offset, axis=1) < np.linalg.norm(frame)
        near &= (area > LEAST_OVERLAP) & (area < 1 / LEAST_OVERLAP)
        points = inverse[near] @ (frame @ disc + offset[near, :, None])
        shared = np.minimum((np.sum(points**2, axis=1) <= 1).mean(axis=1), area[near])
        row[near] = shared / (1 + area[near] - shared)
    return result


def one_to_one(cost, allowed):
    """Greedy pairs, cheapest first."""
    rows, columns = np.nonzero(allowed)
    order = np.argsort(cost[rows, columns], kind="stable")
    pairs, taken = {}, set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in pairs and column not in taken:
            pairs[row] = column
            taken.add(column)
    return list(pairs.items())


def affine_sift(image, ellipses):
    """SIFT on three times each ellipse, warped to a disc and turned to its strongest gradient direction."""
    pyramid = [image]
    while min(pyramid[-1].shape) > PATCH:
        pyramid.append(cv2.pyrDown(pyramid[-1]))
    middle, patches, keypoints = PATCH // 2, [], []
    for centre, frame, radius in zip(ellipses.centre, ellipses.frame, ellipses.radius, strict=True):
        octave = int(np.clip(np.log2(MAGNIFICATION * radius / middle), 0, len(pyramid) - 1))
        linear = MAGNIFICATION * frame / middle
        warp = np.column_stack([linear, centre - linear @ [PATCH, PATCH]]) / 2**octave
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        patch = cv2.warpAffine(pyramid[octave], warp, (2 * PATCH,) * 2, None, flags, cv2.BORDER_REFLECT)
        angle = strongest_direction(
            patch[PATCH - middle : PATCH + middle + 1, PATCH - middle : PATCH + middle + 1]
        )
        keypoints.append(cv2.KeyPoint(PATCH, (2 * len(patches) + 1) * PATCH, PATCH / WINDOW_IN_SIZES, angle))
        patches.append(patch)
    return cv2.SIFT_create().compute(np.vstack(patches), keypoints)[1].astype(np.uint8)


def strongest_direction(patch):
    """In degrees, as OpenCV's keypoints have it."""
    dy, dx = np.gradient(cv2.GaussianBlur(patch.astype(np.float32), (0, 0), 1.5))
    window = cv2.getGaussianKernel(PATCH, PATCH / 5)
    direction = np.rint(np.arctan2(dy, dx) * DIRECTIONS / (2 * np.pi)).astype(int) % DIRECTIONS
    votes = np.bincount(direction.ravel(), (np.hypot(dx, dy) * window * window.T).ravel(), DIRECTIONS)
    return float(np.argmax(np.roll(votes, 1) + 2 * votes + np.roll(votes, -1)) * 360 / DIRECTIONS)


def scores(images, ellipses, descriptors, homography):
    """Repeatability, the number of correspondences, and matching score, in the part that both images show."""
    back = ellipses[1].mapped(np.linalg.inv(homography))
    first = ellipses[0].within(images[0]) & ellipses[0].mapped(homography).within(images[1])
    second = ellipses[1].within(images[1]) & back.within(images[0])
    overlap = overlaps(ellipses[0][first], back[second])
    corresponding = len(one_to_one(-overlap, overlap > LEAST_OVERLAP))
    distance = fastimpl.l1_distances(descriptors[0][first], descriptors[1][second])
    matches = one_to_one(distance, distance == distance.min(axis=1, keepdims=True))
    correct = sum(overlap[pair] > LEAST_OVERLAP for pair in matches)
    return corresponding / min(overlap.shape), corresponding, correct / min(overlap.shape)


def rows(folder):
    """For each pair of images in each sequence: its name, and `scores` for our detector and for OpenCV's."""
    for sequence in sorted(path for path in folder.iterdir() if path.is_dir()):
        images = [fastimpl.read_image(path) for path in sorted(sequence.glob("img*"))]
        found = [[detect(image) for image in images] for detect in (our_ellipses, opencv_ellipses)]
        described = [list(map(affine_sift, images, ellipses)) for ellipses in found]
        for n in range(1, len(images)):
            homography = np.loadtxt(sequence / f"H1to{n + 1}p")
            yield (
                f"{sequence.name} 1 to {n + 1}",
                *(
                    scores(images[::n], ellipses[::n], descriptors[::n], homography)
                    for ellipses, descriptors in zip(found, described, strict=True)
                ),
            )
