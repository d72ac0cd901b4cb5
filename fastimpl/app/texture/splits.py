"""The paper's ways of dividing images into examples and tests. A split is True for the examples."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from fastimpl.app.files.decoding import FilePath
from fastimpl.app.files.folders import IMAGE_SUFFIXES
from fastimpl.app.files.text_files import comparable_parts, read_lines
from refimpl._common.arrays import Bools
from refimpl._common.checks import checked_integer

_ROLE = re.compile(r"(train|test)(?:ing)?", re.IGNORECASE)
_NAME_AND_ROLE = re.compile(rf"""[\s,;"]*(.*?)(?:[\s,;|"]+{_ROLE.pattern})?[\s,;"]*""", re.IGNORECASE)


def random_splits(
    labels: Sequence[str], train: int, trials: int, seed: int = 0, samples: Sequence[Hashable] | None = None
) -> Iterator[Bools]:
    """`train` random images of each class, or all the images of `train` of its physical samples.

    A class with none to spare goes among the examples whole.
    """
    checked_integer(train, "train", 1)
    checked_integer(trials, "trials", 1)
    checked_integer(seed, "seed", 0)
    units: dict[tuple[str, Hashable], int] = {}
    pairs = zip(labels, range(len(labels)) if samples is None else samples, strict=True)
    unit_of_image = np.array([units.setdefault(pair, len(units)) for pair in pairs], np.int64)
    units_of_class = defaultdict(list)
    for (label, _), unit in units.items():
        units_of_class[label].append(unit)
    most = max(map(len, units_of_class.values()), default=0)
    if most <= train:
        kind = "images" if samples is None else "samples"
        raise ValueError(f"train is {train}, which leaves nothing to test: no class has over {most} {kind}")

    def split(trial: int) -> Bools:
        random = np.random.default_rng([seed, trial])
        chosen = np.zeros(len(units), bool)
        for members in units_of_class.values():
            chosen[random.permutation(members)[:train]] = True
        return chosen[unit_of_image]

    return map(split, range(trials))


def physical_sample(folder: FilePath, image: FilePath) -> str:
    """The sub-folder of its class in which an image lies, as in KTH-TIPS2b's `cork/sample_a/`."""
    parts = Path(image).relative_to(folder).parts
    if len(parts) < 3:
        raise ValueError(f"{image}: to split by sample, each sample needs its own sub-folder in its class")
    return parts[1]


def listed_split(file: FilePath, images: Sequence[Path]) -> dict[Path, bool]:
    """Whether each image that takes part is an example, from a file with one image on each line.

    A line gives the end of an image's path, and perhaps `train` (the default) or `test`. If no line
    says `test`, every image that is not listed is tested.
    """
    by_ending = defaultdict(list)
    for image in images:
        for start in range(len(parts := comparable_parts(str(image.absolute())))):
            by_ending[tuple(parts[start:])].append(image)
    roles: dict[Path, bool] = {}
    for number, line in read_lines(file):
        is_heading = not roles and not any(suffix in line.lower() for suffix in IMAGE_SUFFIXES)
        if line.startswith("#") or is_heading or not line.strip(',;"|'):
            continue
        try:
            image, is_example = _entry(line, by_ending)
            if roles.setdefault(image, is_example) != is_example:
                raise ValueError(f"{image} is listed for both train and test")
        except ValueError as error:
            raise ValueError(f"{file}, line {number}: {error}") from None
    if not any(roles.values()):
        raise ValueError(f"{file}: lists no images to train on")
    if all(roles.values()):
        return {image: image in roles for image in images}
    return {image: roles[image] for image in images if image in roles}


def _entry(line: str, by_ending: Mapping[tuple[str, ...], list[Path]]) -> tuple[Path, bool]:
    """A name may hold separators, so the line is cut into columns only if it is not a name and a role."""
    fields = _NAME_AND_ROLE.fullmatch(line)
    assert fields is not None  # every part of the pattern is optional
    name, role = fields.groups("train")
    cells = [cell.strip(' "') for cell in re.split(r"[,;|\t]", line)]
    names = [cell for cell in cells if tuple(comparable_parts(cell)) in by_ending]
    if names and tuple(comparable_parts(name)) not in by_ending:
        said = [found[1] for found in map(_ROLE.fullmatch, cells) if found]
        if len(said) != 1 or len(names) != 1:
            raise ValueError(f"{line} must have one image, and one column that says train or test")
        name, role = names[0], said[0]
    matches = by_ending.get(tuple(comparable_parts(name)), [])
    matches = [image for image in matches if image.as_posix().endswith(name)] or matches
    if len(matches) != 1:
        cause = "names several images; give its class folder too" if matches else "is not among the images"
        raise ValueError(f"{name} {cause}")
    return matches[0], role.lower() == "train"
