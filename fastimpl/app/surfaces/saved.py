"""An inspector in a store. It holds a shuffled draw of cell descriptions, and no pixels."""

from dataclasses import asdict

from fastimpl.app.files.decoding import FilePath
from fastimpl.app.files.images import Reading
from fastimpl.app.storage import catalogue
from fastimpl.app.storage.store import Entry, Store
from fastimpl.app.surfaces.inspector import Inspector, checked_false_alarms
from refimpl.extensions.surfaces.baseline import Baseline
from refimpl.extensions.surfaces.novelty import Memory
from refimpl.extensions.surfaces.units import Units

KIND = "inspector"
RECIPE = 1  # rises when cells are described or scored in another way


def save_inspector(path: FilePath, inspector: Inspector, false_alarms: float) -> None:
    """Write it whole or not at all. Only another inspector at the path is replaced."""
    memory = inspector.memory
    parameters = {
        "recipe": RECIPE,
        "false_alarms": checked_false_alarms(false_alarms),
        "baseline": asdict(inspector.baseline),
        "reading": inspector.reading.to_json(),
    }
    arrays = {**memory.whitening._asdict(), "cells": memory.cells, "spacings": memory.spacings}
    Store.open_or_create(path, KIND, parameters).rewrite(parameters, [Entry("memory", None, arrays)])


def load_inspector(path: FilePath, backend: str) -> tuple[Inspector, float]:
    """The inspector, and the rate of false alarms that it was saved with."""
    store = Store(path, KIND)
    if store.parameters.get("recipe") != RECIPE:
        raise ValueError(f"{path}: was saved by another version of morphotex; fit it again")
    snapshot, parameters = store.snapshot(), store.parameters
    with catalogue.reading(store.folder):
        arrays = snapshot.arrays_of(0)
        whitening = Units.of(arrays["weights"], arrays["offsets"])
        memory = Memory(whitening, arrays["cells"], arrays["spacings"])
        baseline, reading = Baseline(**parameters["baseline"]), Reading.from_json(parameters["reading"])
        return Inspector(memory, baseline, reading, backend), parameters["false_alarms"]
