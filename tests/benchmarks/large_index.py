"""Search in large indexes: build time, query time, memory, disk, and what the shortlist loses.

    python -m tests.benchmarks.large_index build|time|accuracy|faiss FOLDER [--sizes 1000,10000]

Every index holds the 392 stored photographs of ucid-500, and is searched with its 108 queries. Up to 10,000
images, the rest are described from crops and warps of the other data sets. Beyond that they are synthetic:
some of the descriptors of one of those crops, with noise added.
"""

import argparse
import statistics
import time
import warnings
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

import fastimpl
from fastimpl.app.files.folders import find_images
from fastimpl.app.retrieval import shortlist
from fastimpl.app.retrieval.features import description_of, method_of
from fastimpl.app.retrieval.ground_truth import read_ground_truth
from fastimpl.app.retrieval.stored import Layout, Stored
from fastimpl.app.retrieval.windows import Searcher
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
    count = len(arrays["descriptors"])
    chosen = np.sort(random.permutation(count)[:rows])
    arrays = {name: array[chosen] if len(array) == count > 1 else array for name, array in arrays.items()}
    start = random.integers(len(noise) - rows)
    noisy = arrays["descriptors"] + noise[start : start + len(chosen)]
    return arrays | {"descriptors": noisy.clip(0, 255).astype(np.uint8)}


def build(options):
    """Smaller indexes lend their entries to larger ones, so each picture is described once."""
    described = None
    for size in options.sizes:
        index = fastimpl.ImageIndex(options.folder / str(size), options.features)
        index.add(ucid()[0])
        method = method_of(index.features, index.store.parameters["method"], "fast")
        lent = {} if described is None else {key: at for at, key in enumerate(described.keys)}
        random = np.random.default_rng(size)
        noise = random.integers(
            -12, 13, (50_000, index.store.snapshot().opened["descriptors"].shape[1]), np.int16
        )
        for start in range(len(index), size, BATCH):
            entries = []
            for number in range(start, min(size, start + BATCH)):
                key = f"distractor-{number:08}"
                if size > MOST_DESCRIBED:
                    model = described.arrays_of(random.integers(len(ucid()[0]), len(described)))
                    arrays = synthetic(model, random, options.synthetic_rows, noise)
                else:
                    arrays = (
                        described.arrays_of(lent[key])
                        if key in lent
                        else description_of(method, distractor(number))
                    )
                entries.append(Entry(key, None, arrays))
            index.store.put(entries)
        index.tidy()
        described = index.store.snapshot() if size <= MOST_DESCRIBED else described
        print(f"{index.path}: {len(index):,} images", flush=True)


def seconds_of(call, *arguments, **options):
    start = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - start


def timing_row(index):
    queries = list(ucid()[1])
    index.store.drop_derived(index.store.snapshot().derived)
    build_seconds, build_peak = run_command("index", index.path, ucid()[0][0])
    index.search(queries[0])
    scans = [seconds_of(index.search, query, exact=True) for query in queries[:48:16]]
    ratios = [
        scan / seconds_of(index.search, query) for scan, query in zip(scans, queries[:48:16], strict=True)
    ]
    quick = statistics.median(seconds_of(index.search, query) for query in queries[::4])
    command_seconds, peak = sorted(run_command("search", index.path, query) for query in queries[:3])[1]
    snapshot = index.store.snapshot()
    entries = sum(file.source.size for file in snapshot.opened.values())
    disk = sum(path.stat().st_size for path in index.path.iterdir())
    return {
        "Images": f"{len(snapshot):,}",
        "Descriptors": f"{snapshot.opened['descriptors'].shape[0] / 1e6:.1f} M",
        "Disk, GB (entries alone)": f"{disk / 1e9:.2f} ({entries / 1e9:.2f})",
        "Building the shortlist": f"{build_seconds:.1f} s, {build_peak:.0f} MB",
        "Query": f"{quick * 1e3:.0f} ms",
        "Query by scan": f"{statistics.median(scans):.2f} s",
        "Ratio": f"{statistics.median(ratios):.0f}",
        "Whole command": f"{command_seconds:.2f} s, {peak:.0f} MB",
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
    method = method_of(index.features, index.store.parameters["method"], "fast")
    queries = np.concatenate([description_of(method, one)["descriptors"] for one in list(ucid()[1])[::36]])
    index.store.drop_derived(index.store.snapshot().derived)
    our_build = seconds_of(index.tidy)
    snapshot = index.store.snapshot()
    rows = snapshot.opened["descriptors"].whole()
    limits = fastimpl.nearest_l1(queries, rows, NEIGHBOURS)[0][:, -1:]

    def row(name, search, build_seconds, size):
        recall = np.mean(search() <= limits)
        each = min(seconds_of(search) for _ in range(2)) / len(queries)
        values = name, f"{recall:.3f}", f"{each * 1e6:.0f}", f"{build_seconds:.1f}", f"{size / len(rows):.0f}"
        return dict(
            zip(("Lists", "Recall", "us a descriptor", "Build, s", "Bytes a descriptor"), values, strict=True)
        )

    (segment,) = shortlist.segments_of(snapshot)
    stored = Stored(snapshot, Layout(snapshot), [segment], Searcher("fast"))
    size = sum(file.source.size for file in segment.files.values())
    yield row("Ours", lambda: stored.nearest(queries, NEIGHBOURS).distances, our_build, size)

    def measured(found):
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
            return distances if surplus == 1 else np.sort(measured(found))[:, :NEIGHBOURS]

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
    parser.add_argument("step", choices=["build", "time", "accuracy", "faiss"])
    parser.add_argument("folder", type=Path, help="where the indexes are kept")
    parser.add_argument(
        "--sizes", default=[1000, 10_000, 100_000], type=lambda text: sorted(map(int, text.split(",")))
    )
    parser.add_argument("--features", help="for `build`")
    parser.add_argument(
        "--synthetic-rows", type=int, default=500, help="most descriptors of a synthetic image"
    )
    options = parser.parse_args()
    if options.step == "build":
        if options.sizes[0] > MOST_DESCRIBED:
            parser.error("synthetic images need a described index too; add a size of at most 10000")
        return build(options)
    indexes = [fastimpl.ImageIndex(options.folder / str(size)) for size in options.sizes]
    if options.step == "accuracy":
        return print_table(map(accuracy_row, indexes))
    with fastimpl.thread_limit(1):
        return print_table(map(timing_row, indexes) if options.step == "time" else faiss_rows(indexes[0]))


if __name__ == "__main__":
    main()
