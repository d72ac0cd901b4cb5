"""Measures the default search beside RootSIFT, and prints the search tables of docs/accuracy.md.

    python -m tests.benchmarks.search_accuracy [ranking] [copies] [verification] [ablation]

Give --images, --ground-truth or --covers to use your own data in place of MORPHOTEX_DATA.
"""

import argparse
from functools import cache
from pathlib import Path

import numpy as np

import fastimpl
from fastimpl.app.failures import Failure
from fastimpl.app.files.folders import key_of
from fastimpl.app.files.images import as_picture
from fastimpl.threads import in_threads
from tests.benchmarks import search_tasks
from tests.benchmarks.search_variants import ABLATIONS, RootSift
from tests.benchmarks.timing import data_folder
from tests.in_memory import InMemory

# In covers-40, other covers that lie in view beside a photo's own. These are model-labelled, from looking at
# every photo that was verified against another cover. Counts are printed with and without them.
ALSO_IN_VIEW = {
    "001-palm": ["002"],
    "002-palm": ["003"],
    "003-palm": ["004"],
    "004-palm": ["005", "007"],
    "005-palm": ["007"],
    "007-palm": ["008"],
    "008-palm": ["009"],
    "016-palm": ["017"],
    "017-palm": ["018"],
    "022-palm": ["023"],
    "023-palm": ["024"],
    "024-palm": ["025"],
    "025-palm": ["026"],
    "026-palm": ["028"],
    "037-canon": ["040"],
    "037-palm": ["038"],
}

ROOTSIFT = RootSift()


@cache
def index_of(paths):
    index = fastimpl.ImageIndex()
    index.add(paths)
    return index


def shipped_matches(task, top):
    """Through ImageIndex: for each query, (position in task.stored, match), best first."""
    index = index_of(tuple(task.stored))
    position = {key_of(path): n for n, path in enumerate(task.stored)}

    def search(query):
        (matches,) = index.search_each([task.source(query)], top)
        return [] if isinstance(matches, Failure) else [(position[match.key], match) for match in matches]

    return in_threads(search, task.queries)


def shipped_rankings(task):
    return [[image for image, _ in matches] for matches in shipped_matches(task, len(task.stored))]


def rankings_by(method):
    """A function from a task to its rankings, for a method that an index does not offer."""

    def describe(source):
        return method.describe(as_picture(source, method.longest_side))

    @cache
    def collection_of(paths):
        return InMemory(in_threads(describe, paths))

    def rankings(task):
        collection = collection_of(tuple(task.stored))

        def search(query):
            try:
                description = describe(task.source(query))
            except ValueError:  # a crop of one value, which counts as a miss
                return []
            return [one.image for one in method.rank(description, collection, len(task.stored))]

        return in_threads(search, task.queries)

    return rankings


def percent(values, task):
    """The mean over all queries, and in brackets over the odd half."""
    odd = np.compress(task.held_out, values)
    return f"{100 * np.mean(values):.1f}" + (f" ({100 * odd.mean():.1f})" if len(odd) else "")


def mean_precision(task, rankings):
    return percent(list(map(fastimpl.average_precision, rankings, task.relevant)), task)


def first_right(task, rankings):
    return percent(
        [bool(right & set(one[:1])) for one, right in zip(rankings, task.relevant, strict=True)], task
    )


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(*titles):
    print()
    print_row(*titles)
    print("|---" * len(titles) + "|")


def ranking_table(tasks):
    print_head("Data", "Method", "mAP", "Right first", "KB an image")
    for name, task in tasks.items():
        rankings = shipped_rankings(task)
        on_disk = sum(file.stat().st_size for file in index_of(tuple(task.stored)).path.iterdir())
        size = f"{on_disk / len(task.stored) / 1000:.0f}"
        print_row(name, "auto", mean_precision(task, rankings), first_right(task, rankings), size)
        rankings = rankings_by(ROOTSIFT)(task)
        print_row(name, "RootSIFT", mean_precision(task, rankings), first_right(task, rankings), "")


def copies_table(images, count):
    print_head("Copy", "auto: original first", "auto: original verified", "RootSIFT: original first")
    sift_rankings = rankings_by(ROOTSIFT)
    for alteration in search_tasks.ALTERATIONS:
        task = search_tasks.copies(images, alteration, count)
        found = shipped_matches(task, 10)
        verified = [
            any(n == image and one.verified for image, one in matches) for n, matches in enumerate(found)
        ]
        ours = first_right(task, [[image for image, _ in matches] for matches in found])
        print_row(alteration, ours, percent(verified, task), first_right(task, sift_rankings(task)))


def verification_table(task, in_view):
    print_head(
        "Covers in the index",
        "Their photos: verified against their own cover",
        "The others' photos: verified against any cover",
        "The others' photos: against a cover not in view",
        "All photos: against a cover not in view",
    )
    others = set()
    for name, kept in (("Even", task.stored[1::2]), ("Odd", task.stored[::2])):
        own = [task.stored[cover] for (cover,) in task.relevant]
        verified = [
            {kept[image].stem for image, match in matches if match.verified}
            for matches in shipped_matches(task._replace(stored=kept), len(kept))
        ]
        photos = list(zip((photo.stem for photo in task.queries), own, verified, strict=True))
        others |= {(photo, stem) for photo, cover, stems in photos for stem in stems - {cover.stem}}
        present = np.array([cover in kept for cover in own])
        right = np.array([cover.stem in stems for _, cover, stems in photos])
        some = np.array([bool(stems) for stems in verified])
        wrong = np.array(
            [bool(stems - {cover.stem, *in_view.get(photo, ())}) for photo, cover, stems in photos]
        )
        columns = right[present], some[~present], wrong[~present], wrong
        print_row(name, *(f"{flags.sum()} of {len(flags)}" for flags in columns))
    print("\nVerified against another cover:", ", ".join(map(" with ".join, sorted(others))) or "none")


def ablation_table(tasks):
    print_head("Recipe", *(f"{name} mAP" for name in tasks))
    for name, method in ABLATIONS.items():
        print_row(name, *(mean_precision(task, rankings_by(method)(task)) for task in tasks.values()))


def main():
    tables = ("ranking", "copies", "verification", "ablation")
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(tables)}; all by default")
    parser.add_argument("--images", type=Path, help="a folder of images, for the copies and the ground truth")
    parser.add_argument("--ground-truth", type=Path, help="a file that lists each query's matches among them")
    parser.add_argument("--covers", type=Path, help="a folder with covers/NAME.jpg and photos/NAME-any.jpg")
    parser.add_argument("--copies", type=int, help="alter only the first so many images")
    options = parser.parse_args()
    if set(options.tables) - set(tables):
        parser.error(f"the tables are {', '.join(tables)}")
    if options.ground_truth and not options.images:
        parser.error("--ground-truth needs --images")
    images, truth, covers, in_view = options.images, options.ground_truth, options.covers, {}
    if not images and not covers:
        images, covers, in_view = data_folder() / "ucid-500/images", data_folder() / "covers-40", ALSO_IN_VIEW
        truth = images.parent / "ucid.v2.groundtruth.txt"
    tasks = {truth.resolve().parent.name: search_tasks.scenes(images, truth)} if truth else {}
    tasks |= {covers.name: search_tasks.covers(covers)} if covers else {}
    wanted = options.tables or tables
    if "ranking" in wanted and tasks:
        ranking_table(tasks)
    if "copies" in wanted and images:
        copies_table(images, options.copies)
    if "verification" in wanted and covers:
        verification_table(tasks[covers.name], in_view)
    if "ablation" in wanted and tasks:
        ablation_table(tasks)


if __name__ == "__main__":
    main()
