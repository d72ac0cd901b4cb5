"""The options that say how `evaluate` and its pictures divide the images, and what they lead to."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fastimpl.app.commands.output import progress
from fastimpl.app.commands.running import Run
from fastimpl.app.commands.texture_options import numbers_in

if TYPE_CHECKING:
    from fastimpl.app.texture.evaluation import Evaluation
    from fastimpl.app.texture.examples import Examples
    from fastimpl.app.texture.settings import Settings
    from refimpl._common.arrays import Bools

TrainOption = Annotated[
    str | None,
    typer.Option(
        metavar="N", help="Examples per class; 1,2,5 gives a curve.  [default: half the smallest class]"
    ),
]
TrialsOption = Annotated[int, typer.Option(min=1, help="Random splits to average.")]
SeedOption = Annotated[int, typer.Option(min=0, help="Seed of the splits.")]
BySampleOption = Annotated[
    bool, typer.Option("--by-sample", help="Keep each sub-folder of a class whole; N counts such samples.")
]
TestOption = Annotated[
    Path | None, typer.Option(metavar="FOLDER", help="Train on all of EXAMPLES, and test on this folder.")
]
SplitOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Lines of an image's path, then train or test.")
]


@dataclass(frozen=True)
class Outcome:
    train: int | None
    """Examples per class, if the splits were drawn."""
    first_split: "Bools"
    evaluation: "Evaluation"


@dataclass(frozen=True)
class Protocol:
    folder: Path
    train: str | None
    trials: int
    seed: int
    by_sample: bool = False
    test: Path | None = None
    split: Path | None = None
    masks: Path | None = None

    def __post_init__(self) -> None:
        if sum(map(bool, (self.train or self.by_sample, self.test, self.split))) > 1:
            raise typer.BadParameter(
                "give only one of --train (perhaps with --by-sample), --test and --split"
            )

    def outcomes(self, run: Run, settings: "Settings", backend: str) -> tuple["Examples", list[Outcome]]:
        """The described images, and one outcome for each number of examples."""
        import numpy as np

        from fastimpl.app.commands.describing import examples_and_originals, masks_of
        from fastimpl.app.texture.evaluation import counted_once, evaluate
        from fastimpl.app.texture.examples import check_class_count

        paths, labels, roles = self._images(run)
        check_class_count(labels)
        if roles is None:
            self._drawn(paths, labels)  # a mistake is refused before the long step
        settings = settings.for_examples([path for path in paths if roles is None or roles[path]])
        masks = masks_of(paths, self.masks)
        images, originals = examples_and_originals(run, paths, labels, settings, backend, masks)
        is_example = np.array([roles is None or roles[Path(name)] for name in images.names])
        images = counted_once(images, originals, is_example)
        usable = list(map(Path, images.names))
        splits: dict[int | None, Iterator[Bools]] = {}
        if roles is None:
            splits.update(self._drawn(usable, list(images.labels)))
        else:
            splits[None] = iter([np.array([roles[path] for path in usable])])
        outcomes = []
        with progress("Testing", len(splits) * self.trials if roles is None else 1) as advance:
            for train, trials in splits.items():
                drawn = list(trials)
                outcomes.append(Outcome(train, drawn[0], evaluate(images, drawn, settings, backend, advance)))
        return images, outcomes

    def _images(self, run: Run) -> tuple[list[Path], list[str], dict[Path, bool] | None]:
        """Paths, classes and, unless the splits are to be drawn, which paths are examples."""
        from fastimpl.app.files.folders import key_of
        from fastimpl.app.texture.splits import listed_split

        paths, labels = run.examples(self.folder)
        if self.split:
            roles = listed_split(self.split, paths)
            return (
                list(roles),
                [label for path, label in zip(paths, labels, strict=True) if path in roles],
                roles,
            )
        if not self.test:
            return paths, labels, None
        tests, truths = run.examples(self.test)
        if both := set(map(key_of, paths)) & set(map(key_of, tests)):
            raise ValueError(f"{min(both)}: is both an example and a test image")
        if strangers := sorted(set(truths) - set(labels)):
            raise ValueError(f"{self.test}: {self.folder} has no examples of: {', '.join(strangers)}")
        return paths + tests, labels + truths, dict.fromkeys(paths, True) | dict.fromkeys(tests, False)

    def _drawn(self, paths: list[Path], labels: list[str]) -> dict[int | None, Iterator["Bools"]]:
        from collections import Counter

        from fastimpl.app.texture.splits import physical_sample, random_splits

        samples = [physical_sample(self.folder, path) if self.by_sample else path for path in paths]
        if self.train:
            counts = numbers_in(self.train, int, "--train")
        else:
            sizes = Counter(label for label, _ in set(zip(labels, samples, strict=True)))
            counts = (max(1, min(sizes.values()) // 2),)
        grouping = samples if self.by_sample else None
        return {count: random_splits(labels, count, self.trials, self.seed, grouping) for count in counts}
