"""Fitting an inspector: a memory of the good samples, and a threshold from leaving each of them out."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from types import ModuleType
from typing import NamedTuple

import numpy as np

from fastimpl.app.files.images import Picture, Reading, Source, is_path
from fastimpl.app.files.masks import Masked, picture_of, portable, source_of
from fastimpl.app.notes import collecting_notes, note
from fastimpl.app.surfaces.cells import Each, loops_of
from fastimpl.app.surfaces.inspector import GREY_FEATURES, Inspector, inspected_cells, is_tinted, novelties_of
from fastimpl.app.surfaces.repeats import Look, distinct_pieces, look_of
from fastimpl.app.surfaces.tiles import cropped
from refimpl._common.arrays import Bools, Float32s, Float64s, Int64s
from refimpl.extensions.surfaces.baseline import baseline_of, parts_of, suspects
from refimpl.extensions.surfaces.novelty import Memory, heat_of, remember

SAMPLED = 2**17  # cells of all the good pictures, from which the memory is drawn
FEWEST_SAMPLED = 64  # from one picture
SHIFTS = ((3, 5), (6, 2), (1, 7), (4, 4), (7, 1), (2, 6), (5, 3))  # pixels down and across
OVERLAP = 2  # cells; those that are no farther apart describe some of the same pixels


class Sample(NamedTuple):
    cells: Float32s
    """Some of one picture's, as (features, cells)."""
    look: Look


def fit_inspector(good: Sequence[Source | Masked], reading: Reading, backend: str, each: Each) -> Inspector:
    """Each picture is read twice, so that only samples of them are ever held together."""
    most = max(SAMPLED // max(len(good), 1), FEWEST_SAMPLED)
    samples = _originals(dict(each("Reading good samples", partial(_sample, reading, backend, most), good)))
    if not samples:
        raise ValueError("an inspector needs at least one good picture")
    if len(samples) == 1:
        return _lone_inspector(good[min(samples)], reading, backend)
    cells = _without_blank_tints(np.hstack([sample.cells for sample in samples.values()]))
    owners = np.repeat(list(samples), [sample.cells.shape[1] for sample in samples.values()])
    memory, chosen = remember(loops_of(backend), cells, owners)
    trial = partial(_left_out_peaks, reading, backend, memory, owners[chosen])
    trials = dict(each("Setting the threshold", trial, [(at, portable(good[at])) for at in samples]))
    if len(trials) < len(samples):
        raise ValueError("a good picture changed while the inspector was being fitted")
    peaks, sizes = [peaks for peaks, _ in trials.values()], np.array([size for _, size in trials.values()])
    unit = baseline_of(peaks, sizes).unit
    is_flawed = suspects(np.array([parts.max() / unit(size) for parts, size in trials.values()]))
    flawed, sound = np.compress(is_flawed, list(samples)), np.flatnonzero(~is_flawed)
    for at in flawed:
        name = str(source) if is_path(source := source_of(good[at])) else f"the picture at position {at}"
        note(f"{name}: is unlike the other good samples, and is left out")
    baseline = baseline_of([peaks[at] for at in sound], sizes[sound])
    return Inspector(memory.only(~np.isin(owners[chosen], flawed)), baseline, reading, backend)


def _sample(reading: Reading, backend: str, most: int, image: Source | Masked) -> Sample:
    def cells_from(part: Picture) -> Float32s:
        cells, counts = inspected_cells(loops_of(backend), part, tinted=True)
        return cells.reshape(len(cells), -1)[:, _drawn(counts, most)]

    picture = picture_of(image, reading)
    cells = cells_from(picture)
    # A few small pictures of a regular weave show few of the ways in which it can lie across the cells.
    for down, across in SHIFTS[: most // (4 * cells.shape[1])]:
        with suppress(ValueError):  # nothing may be left of a tiny picture or mask
            cells = np.hstack([cells, cells_from(cropped(picture, np.s_[down:, across:]))])
    return Sample(cells, look_of(picture))


def _originals(samples: dict[int, Sample]) -> dict[int, Sample]:
    kept = distinct_pieces({at: sample.look for at, sample in samples.items()})
    if repeats := len(samples) - len(kept):
        note(f"{repeats} good picture(s) are copies of others, or overlap them: each piece counts once")
    return {at: samples[at] for at in kept}


def _left_out_peaks(
    reading: Reading, backend: str, memory: Memory, owners: Int64s, numbered: tuple[int, Source | Masked]
) -> tuple[Float64s, int]:
    """The peak heat in each part of a good picture, against the other pictures; and its number of cells."""
    impl, (at, image) = loops_of(backend), numbered
    with collecting_notes():  # they were given at the first reading
        cells, counts = inspected_cells(impl, picture_of(image, reading), is_tinted(memory))
    return _peaks(impl, novelties_of(impl, cells, memory.only(owners != at)), counts)


def _lone_inspector(image: Source | Masked, reading: Reading, backend: str) -> Inspector:
    """Each ninth of the picture is scored against a memory of the rest."""
    impl = loops_of(backend)
    with collecting_notes():
        cells, counts = inspected_cells(impl, picture_of(image, reading), tinted=True)
    cells, parts = _without_blank_tints(cells), parts_of(counts)

    def memory_of(kept: Bools) -> Memory:
        places = _drawn(kept, SAMPLED)
        if len(np.unique(parts.take(places))) < 2:
            raise ValueError("a lone good picture is too small to set a threshold: it needs 64 x 64 pixels")
        return remember(impl, cells.reshape(len(cells), -1)[:, places], parts.take(places))[0]

    novelties = np.zeros(counts.shape, np.float32)
    for part in (parts == number for number in np.unique(parts[counts])):
        is_near = impl.smoothed(part[np.newaxis].astype(np.float32), OVERLAP)[0] > 0
        novelties[part] = novelties_of(impl, cells[:, part], memory_of(counts & ~is_near))
    peaks, size = _peaks(impl, novelties, counts)
    return Inspector(memory_of(counts), baseline_of([peaks], np.array([size])), reading, backend)


def _peaks(impl: ModuleType, novelties: Float32s, counts: Bools) -> tuple[Float64s, int]:
    heat, parts = heat_of(impl, novelties * counts), parts_of(counts)
    return np.array([heat[parts == part].max() for part in np.unique(parts[counts])], float), int(
        counts.sum()
    )


def _drawn(counts: Bools, most: int) -> Int64s:
    return np.random.default_rng(0).permutation(np.flatnonzero(counts))[:most]


def _without_blank_tints(cells: Float32s) -> Float32s:
    return cells if cells[GREY_FEATURES:].any() else cells[:GREY_FEATURES]
