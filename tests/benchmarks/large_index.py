"""Search in large indexes: build time, query time, memory, disk, and what the inverted file loses.

    python -m tests.benchmarks.large_index build|time|accuracy|faiss FOLDER [--sizes 500,10000]
    python -m tests.benchmarks.large_index beside FOLDER --python OTHER_PYTHON --its-folder OTHER_FOLDER

Every index holds the 392 stored photographs of ucid-500, and is searched with its 108 queries. Up to 10,000
images, the rest are described from crops and warps of the other data sets. Beyond that they are synthetic:
some of the descriptors of one of those crops, with noise added. `beside` times queries in turn with another
release, on indexes that its own `build` made. `time` ends with a projection from the largest index.
"""

import argparse
import math
import statistics
import subprocess
import sys
import time
import warnings
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

import fastimpl
from fastimpl.app.files.folders import find_images
from fastimpl.app.retrieval.features import description_of, method_of
from fastimpl.app.retrieval.ground_truth import read_ground_truth
from fastimpl.app.retrieval.list_building import MOST_SEGMENT_ROWS
from fastimpl.app.retrieval.precision import precision_of
from fastimpl.app.storage.store import Entry
from tests.benchmarks.memory import run_command
from tests.benchmarks.timing import data_folder

OTHER_SETS = (
    "fmd-third",
    "covers-40",
    "uiuc-half",
    "fmd-third",
    "oxford-affine",
    "kth-tips",
    "fmd-third",
    "brodatz",
)
MOST_DESCRIBED = 10_000
BATCH = 200
NEIGHBOURS = 20
PROJECTED_IMAGES = 10**7
ANSWER_QUERIES = """
import sys, time, fastimpl
index = fastimpl.ImageIndex(sys.argv[1])
with fastimpl.thread_limit(1):
    for line in sys.stdin:
        start = time.perf_counter()
        index.search(line.rstrip())
        print(time.perf_counter() - start, flush=True)
"""


@cache
def ucid():
    """The stored photographs, and each query's matches."""
    folder = data_folder().resolve() / "ucid-500"
    paths = find_images([folder])
    with warnings.catch_warnings(action="ignore"):
        truth = read_ground_truth(folder / "ucid.v2.groundtruth.txt", paths)
    return [path for path in paths if path not in truth], truth


@cache
def images_of(name):
    return find_images([data_folder() / name])


def distractor(number):
    """A turned, sheared and perhaps mirrored part of another set's image, at the size of UCID's."""
    random = np.random.default_rng(number)
    paths = images_of(OTHER_SETS[number % len(OTHER_SETS)])
    with Image.open(paths[random.integers(len(paths))]) as image:
        scale, angle = random.uniform(0.6, 1) * min(image.size) / 512, random.uniform(0, 2 * np.pi)
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        linear = scale * turn @ (np.diag([random.choice([-1, 1]), 1]) + random.uniform(-0.2, 0.2, (2, 2)))
        shift = np.multiply(image.size, random.uniform(0.4, 0.6, 2)) - linear @ (256, 192)
        matrix = np.column_stack([linear, shift]).ravel().tolist()
        return image.transform((512, 384), Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)


def synthetic(arrays, random, rows, noise):
    """Some regions' upright and turned rows."""
    regions = len(arrays["descriptors"]) // 2
    chosen = np.sort(random.permutation(regions)[: rows // 2])
    chosen = np.append(chosen, regions + chosen)
    start = random.integers(len(noise) - rows)
    noisy = arrays["descriptors"][chosen] + noise[start : start + len(chosen)]
    arrays = arrays | {"descriptors": noisy.clip(0, 255).astype(np.uint8)}
    return arrays | ({"frames": arrays["frames"][chosen]} if "frames" in arrays else {})


def build(options):
    """Smaller indexes lend their entries to larger ones, so each picture is described once."""
    lender, lent = None, {}
    for size in options.sizes:
        index = fastimpl.ImageIndex(options.folder / str(size), options.features)
        index.add(ucid()[0])
        method, _, own = index.collection(exact=True)
        precision = precision_of(index.store.parameters["levels"], "fast")
        random = np.random.default_rng(size)
        noise = random.integers(-12, 13, (50_000, own.arrays_of(0)["descriptors"].shape[1]), np.int16)
        for start in range(len(index), size, BATCH):
            entries = []
            for number in range(start, min(size, start + BATCH)):
                key = f"distractor-{number:08}"
                if size > MOST_DESCRIBED:
                    model = lender.arrays_of(random.integers(len(ucid()[0]), len(lent)))
                    arrays = synthetic(model, random, options.synthetic_rows, noise)
                elif key in lent:
                    arrays = lender.arrays_of(lent[key])
                else:
                    arrays = description_of(method, distractor(number))
                entries.append(Entry(key, None, precision.stored(arrays)))
            index.store.put(entries)
        index.tidy()
        if size <= MOST_DESCRIBED:
            lender, lent = index.collection()[2], {key: at for at, key in enumerate(index)}
        print(f"{index.path}: {len(index):,} images", flush=True)


def seconds_of(call, *arguments, **options):
    start = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - start


def measured(index):
    """Queries are timed in a program that has answered others, and by a command that starts afresh."""
    queries = list(ucid()[1])
    index.store.drop_derived(index.store.snapshot().derived)
    build_seconds, build_peak = run_command("index", index.path, ucid()[0][0])
    for query in queries[1::4]:
        index.search(query)
    method, snapshot, collection = index.collection()
    descriptions = [description_of(method, query) for query in queries[2::12]]
    lookups = [seconds_of(collection.nearest, one["descriptors"], NEIGHBOURS) for one in descriptions]
    return argparse.Namespace(
        images=len(snapshot),
        rows=int(collection.counts.sum()),
        disk=sum(path.stat().st_size for path in index.path.iterdir()),
        disk_by_image=sum(
            file.source.size for file in snapshot.opened.values() if file.shape[0] == len(snapshot)
        ),
        build=(build_seconds, build_peak),
        query=statistics.median(seconds_of(index.search, query) for query in queries[::4]),
        scan=seconds_of(index.search, queries[0], exact=True),
        lookup=sum(lookups) / sum(len(one["descriptors"]) for one in descriptions),
        command=sorted(run_command("search", index.path, query) for query in queries[:3])[1],
    )


def timing_row(one):
    return {
        "Images": f"{one.images:,}",
        "Descriptors": f"{one.rows / 1e6:.1f} M",
        "Disk, KB an image": f"{one.disk / one.images / 1e3:.1f}",
        "Building the inverted file": "{:.1f} s, {:.0f} MB".format(*one.build),
        "Query": f"{one.query * 1e3:.0f} ms",
        "One lookup": f"{one.lookup * 1e6:.0f} us",
        "Query by scan": f"{one.scan:.2f} s",
        "Whole command": "{:.2f} s, {:.0f} MB".format(*one.command),
    }


def projection_rows(largest):
    """For photographs like ucid-500's. A full segment is taken to cost as the square root of its size."""
    method, photographs = method_of("auto", None, "fast"), ucid()[0][:50]
    start = time.perf_counter()
    rows = PROJECTED_IMAGES * np.mean(
        [len(description_of(method, one)["descriptors"]) for one in photographs]
    )
    describing = (time.perf_counter() - start) / len(photographs)
    segments, growth = math.ceil(rows / MOST_SEGMENT_ROWS), math.sqrt(MOST_SEGMENT_ROWS / largest.rows)
    by_image, by_row = (
        largest.disk_by_image / largest.images,
        (largest.disk - largest.disk_by_image) / largest.rows,
    )
    slower = max(segments * growth, PROJECTED_IMAGES / largest.images)
    building = largest.build[0] * growth * rows / largest.rows
    projected = {
        "Descriptors": f"{rows / 1e9:.0f} billion, in {segments} segments",
        "Describing": f"{describing * PROJECTED_IMAGES / 3600:.0f} core-hours",
        "Building the inverted file": f"{building / 3600:.0f} core-hours",
        "Disk": f"{(by_image * PROJECTED_IMAGES + by_row * rows) / 1e12:.2f} TB",
        "A query, from memory": f"{largest.query * slower:.0f} core-seconds",
    }
    return ({"What": what, f"At {PROJECTED_IMAGES:,} images": value} for what, value in projected.items())


def beside_row(options, size):
    """Each release answers one set of queries to warm up, and is timed on another."""
    releases = [
        subprocess.Popen(
            [python, "-c", ANSWER_QUERIES, str(size)],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        for python, folder in ((options.python, options.its_folder), (sys.executable, options.folder))
    ]

    def seconds(release, query):
        print(query, file=release.stdin, flush=True)
        return float(release.stdout.readline())

    queries = list(ucid()[1])
    times = [[seconds(release, query) for release in releases] for query in queries[1::12] + queries[::6]]
    for release in releases:
        release.communicate()
    theirs, ours = np.median(times[-len(queries[::6]) :], axis=0) * 1e3
    return {
        "Images": f"{size:,}",
        "Other": f"{theirs:.0f} ms",
        "Ours": f"{ours:.0f} ms",
        "Ratio": f"{theirs / ours:.1f}",
    }


def mean_precision(index, exact):
    truth = ucid()[1]
    rankings = [[match.key for match in found] for found in index.search_each(truth, len(index), exact=exact)]
    return 100 * fastimpl.mean_average_precision(rankings, [map(str, matches) for matches in truth.values()])


def accuracy_row(index):
    quick, scan = mean_precision(index, False), mean_precision(index, True)
    return {
        "Images": f"{len(index):,}",
        "mAP": f"{quick:.2f}",
        "By scan": f"{scan:.2f}",
        "Lost": f"{scan - quick:.2f}",
    }


def faiss_rows(index):
    """Recall of the 20 nearest descriptors against time. FAISS's lists get their best number of probes."""
    import faiss

    faiss.omp_set_num_threads(1)
    index.store.drop_derived(index.store.snapshot().derived)
    our_build = seconds_of(index.tidy)
    method, snapshot, stored = index.collection()
    queries = np.concatenate([description_of(method, one)["descriptors"] for one in list(ucid()[1])[::36]])
    rows = np.concatenate([stored.arrays_of(image)["descriptors"] for image in range(len(snapshot))])
    limits = fastimpl.nearest_l1(queries, rows, NEIGHBOURS)[0][:, -1:]

    def row(name, search, build_seconds, size):
        recall = np.mean(search() <= limits)
        each = min(seconds_of(search) for _ in range(2)) / len(queries)
        values = name, f"{recall:.3f}", f"{each * 1e6:.0f}", f"{build_seconds:.1f}", f"{size / len(rows):.0f}"
        return dict(
            zip(("Lists", "Recall", "us a descriptor", "Build, s", "Bytes a descriptor"), values, strict=True)
        )

    files = [snapshot.opened["descriptors"], *snapshot.derived["lists-0"].opened.values()]
    size = sum(file.source.size for file in files)
    yield row("Ours", lambda: stored.nearest(queries, NEIGHBOURS).distances, our_build, size)

    def true_distances(found):
        return np.abs(rows[found].astype(np.int16) - queries[:, np.newaxis]).sum(axis=2)

    length, singles = rows.shape[1], rows.astype(np.float32)
    flat = faiss.IndexIVFFlat(faiss.IndexFlat(length, faiss.METRIC_L1), length, 1024, faiss.METRIC_L1)
    centres = faiss.Kmeans(length, 1024, niter=5, max_points_per_centroid=64)
    peers = {
        "FAISS IVF1024,Flat, L1": (
            flat,
            lambda: (centres.train(singles), flat.quantizer.add(centres.centroids)),
            1,
        ),
        "FAISS IVF4096,SQ8, L2, best 60 measured in L1": (
            faiss.index_factory(length, "IVF4096,SQ8"),
            None,
            3,
        ),
    }
    for name, (peer, train, surplus) in peers.items():
        peer.cp.niter, peer.cp.max_points_per_centroid = 5, 64
        steps = [train or (lambda: None), lambda peer=peer: (peer.train(singles), peer.add(singles))]
        build_seconds = sum(map(seconds_of, steps))

        def search(peer=peer, surplus=surplus):
            distances, found = peer.search(queries.astype(np.float32), surplus * NEIGHBOURS)
            return distances if surplus == 1 else np.sort(true_distances(found))[:, :NEIGHBOURS]

        for peer.nprobe in (1, 2, 4, 8, 16)[: 3 if surplus == 1 else 5]:
            yield row(
                f"{name}, {peer.nprobe} probed", search, build_seconds, len(rows) * (peer.code_size + 8)
            )


def print_table(rows):
    for number, row in enumerate(rows):
        if number == 0:
            print("|", " | ".join(row), "|\n" + "|---" * len(row) + "|")
        print("|", " | ".join(row.values()), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("step", choices=["build", "time", "accuracy", "faiss", "beside"])
    parser.add_argument("folder", type=Path, help="where the indexes are kept")
    parser.add_argument(
        "--sizes", default=[500, 10_000, 100_000], type=lambda text: sorted(map(int, text.split(",")))
    )
    parser.add_argument("--features", help="for `build`")
    parser.add_argument(
        "--synthetic-rows", type=int, default=500, help="most descriptors of a synthetic image"
    )
    parser.add_argument("--python", help="for `beside`")
    parser.add_argument("--its-folder", type=Path, help="for `beside`")
    options = parser.parse_args()
    if options.step == "build":
        if options.sizes[0] > MOST_DESCRIBED:
            parser.error("synthetic images need a described index too; add a size of at most 10000")
        return build(options)
    if options.step == "beside":
        return print_table(beside_row(options, size) for size in options.sizes)
    indexes = [fastimpl.ImageIndex(options.folder / str(size)) for size in options.sizes]
    if options.step == "accuracy":
        return print_table(map(accuracy_row, indexes))
    with fastimpl.thread_limit(1):
        if options.step == "faiss":
            return print_table(faiss_rows(indexes[0]))
        measures = list(map(measured, indexes))
        print_table(map(timing_row, measures))
        print()
        return print_table(projection_rows(measures[-1]))


if __name__ == "__main__":
    main()
