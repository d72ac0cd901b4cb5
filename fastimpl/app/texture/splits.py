"""The paper's ways of dividing images into examples and tests. A split is True for the examples."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path

import numpy as np

from fastimpl.app.files.decoding import FilePath
from fastimpl.app.files.folders import IMAGE_SUFFIXES
from fastimpl.app.files.text_files import ImageNames, read_lines
from refimpl._common.arrays import Bools
from refimpl._common.checks import checked_integer

_ROLE = re.compile(r"(train|test)(?:ing)?", re.I)
_NAME_AND_ROLE = re.compile(rf"""^[\s,;"]*(.*?)(?:[\s,;|"]+{_ROLE.pattern})?[\s,;"]*$""", re.I)
_HELD_OUT = re.compile(r"^[^#]*(?<![a-z])(test|val\b|valid|held|hold)|^#\W*test\w*( \w+)?\W*$", re.I)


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
    names, roles, held_out_heading = ImageNames(images), dict[Path, bool](), None
    for number, line in enumerate(read_lines(file), 1):
        place, is_title = f"{file}, line {number}", not any(map(line.lower().count, IMAGE_SUFFIXES))
        if not line.strip(' \t,;|"') or line.lstrip().startswith("#") or (is_title and not roles):
            held_out_heading = number if _HELD_OUT.search(line) else held_out_heading
            continue
        image, role = _entry(line, place, names)
        if not role and held_out_heading:
            raise ValueError(f"{place}: say train or test here, as line {held_out_heading} mentions tests")
        if roles.setdefault(image, role != "test") != (role != "test"):
            raise ValueError(f"{place}: {image} is listed for both train and test")
    if not any(roles.values()):
        raise ValueError(f"{file}: lists no images to train on")
    if all(roles.values()):
        return {image: image in roles for image in images}
    return {image: roles[image] for image in images if image in roles}


def _entry(line: str, place: str, names: ImageNames) -> tuple[Path, str]:
    """A name may hold separators, so the line is cut into columns only if it is not a name and a role."""
    (name, role), cells = _NAME_AND_ROLE.findall(line)[0], names.cells(line)
    if name not in names and (listed := [cell for cell in cells if cell in names and "." in cell]):
        said = [found[1] for found in map(_ROLE.fullmatch, cells) if found]
        if len(said) != 1 or len(listed) != 1:
            raise ValueError(f"{place}: there must be one image, and one column that says train or test")
        name, role = listed[0], said[0]
    if (image := names.image(name, place)) is None:
        raise ValueError(f"{place}: {name} is not among the images")
    return image, role.lower()
