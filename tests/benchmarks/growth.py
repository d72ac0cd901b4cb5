"""Every job through Python and through its command, on a usual input and on ten times as much.

    python -m tests.benchmarks.growth [JOB ...]

The inputs are mosaics of photographs, on one thread. A Python call has its model fitted and its imports done.
"""

import sys
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

import fastimpl
from fastimpl.app.files.folders import find_examples, find_images
from tests.benchmarks.memory import peak_megabytes, run_command
from tests.benchmarks.texture_paper import print_cells, print_heading
from tests.benchmarks.timing import alternate, data_folder, picture

# The number of pictures and their side; then ten times the pixels, or ten times the pictures.
GROWTHS = {"One picture of 1.6; 16 MP": [(1, 1280), (1, 4048)], "40; 400 of 200²": [(40, 200), (400, 200)]}


def write_pictures(folder, number, side):
    folder.mkdir()
    mosaic = picture("photograph", 4048)
    for at in range(number):
        top, left = (side * place for place in divmod(at, len(mosaic) // side))
        Image.fromarray(mosaic[top : top + side, left : left + side]).save(folder / f"{at}.jpg", quality=92)
    return folder


def jobs(scratch):
    """For each job, its call on a folder, and its command's arguments for one."""
    data, fresh = data_folder(), (scratch / f"new-{number}" for number in count())
    classifier = fastimpl.TextureClassifier().fit(*find_examples(data / "uiuc-half"))
    classifier.save(scratch / "gallery")
    detector = fastimpl.DefectDetector().fit(find_images([data / "brodatz/D001"]))
    detector.save(scratch / "inspector")
    alloy, labels = data / "micrographs/alloy/train", data / "micrographs/alloy/train-labels"
    segmenter = fastimpl.fit_segmenter(find_images([alloy]), annotations=find_images([labels]))
    index = fastimpl.ImageIndex(scratch / "index")
    index.add(find_images([data / "ucid-500/images"]))

    def on_all(call):
        return lambda folder: call(find_images([folder]))

    def on_each(call):
        return on_all(lambda paths: all(call(path) is not None for path in paths))

    return {
        "classify": (on_all(classifier.predict), lambda folder: [scratch / "gallery", folder]),
        "index": (
            on_all(lambda paths: fastimpl.ImageIndex(next(fresh)).add(paths)),
            lambda folder: [next(fresh), folder],
        ),
        "search": (on_each(index.search), lambda folder: [scratch / "index", folder]),
        "duplicates": (on_all(fastimpl.find_duplicates), lambda folder: [folder]),
        "inspect": (on_each(detector.inspect), lambda folder: [scratch / "inspector", folder]),
        "segment": (
            on_each(segmenter.segment),
            lambda folder: [alloy, folder, "--annotations", labels, "--out", next(fresh)],
        ),
        "measure objects": (on_all(fastimpl.measure_objects), lambda folder: [folder]),
        "measure features": (on_all(fastimpl.measure_features), lambda folder: [folder, "--format", "csv"]),
        "filter": (
            lambda folder: list(fastimpl.filter_folder(folder, next(fresh), fastimpl.Sieve(lowest=100))),
            lambda folder: [folder, next(fresh), "--min", 100],
        ),
    }


def cost_of_call(call):
    megabytes = peak_megabytes(call)
    return min(alternate([call], 0.3, 1)[0]), megabytes


def cell(usual, tenfold):
    return f"{usual[0]:.2f}; {tenfold[0]:.2f} s, {usual[1]:.0f}; {tenfold[1]:.0f} MB"


def main():
    print_heading(["Job", *(f"{name}: {way}" for name in GROWTHS for way in ("Python", "command"))])
    with TemporaryDirectory() as name, fastimpl.thread_limit(1):
        scratch = Path(name)
        pairs = [
            [write_pictures(scratch / f"{number}-of-{side}", number, side) for number, side in sizes]
            for sizes in GROWTHS.values()
        ]
        for job, (call, arguments) in jobs(scratch).items():
            if job not in (sys.argv[1:] or [job]):
                continue
            call(pairs[0][0])
            cells = []
            for folders in pairs:
                cells.append(cell(*(cost_of_call(partial(call, folder)) for folder in folders)))
                cells.append(cell(*(run_command(*job.split(), *arguments(folder)) for folder in folders)))
            print_cells([f"`{job}`", *cells])


if __name__ == "__main__":
    main()
