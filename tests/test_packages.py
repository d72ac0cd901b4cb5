"""What holds for the two packages as wholes."""

import inspect
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest

import fastimpl
import refimpl
from fastimpl.app import samples
from fastimpl.instruction_sets import AVAILABLE, Kernel, instruction_set
from refimpl.testing import assert_identical

DESIGNED = """bif_codes bif_histogram wta_hash max_tree min_tree area_opening area_closing attribute_filter
pattern_spectrum mser local_pattern_spectra nearest_l1""".split()  # noqa: SIM905


def python(code, **variables):
    done = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, env=os.environ | variables
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()[-1].split()


def packages_loaded_by(code):
    """Installed distributions' modules that `code` imports."""
    listing = """
print(*{name.split(".")[0] for name, module in sys.modules.items()
        if name not in before and "site-packages" in (getattr(module, "__file__", "") or "")
        and module.__name__ == name and "." not in name})"""
    return set(python(f"import sys; before = set(sys.modules)\n{code}{listing}"))


def test_both_packages_export_the_same_names_and_signatures():
    assert set(DESIGNED) <= set(refimpl.__all__)
    assert len(set(refimpl.__all__)) == len(refimpl.__all__)
    assert set(refimpl.__all__) <= set(fastimpl.__all__)
    for name in set(fastimpl.__all__) - set(refimpl.__all__):
        assert getattr(fastimpl, name).__module__.startswith(("fastimpl.app", "fastimpl.threads")), name
    for name in refimpl.__all__:
        oracle, fast = getattr(refimpl, name), getattr(fastimpl, name)
        assert fast is oracle or inspect.signature(fast) == inspect.signature(oracle), name


@pytest.mark.parametrize("name", [name for name in fastimpl.__all__ if not name.isupper()])
def test_help_gives_the_parameters_the_result_and_an_example(name):
    """test_examples.py runs the examples."""
    thing = getattr(fastimpl, name)
    assert thing.__doc__ == getattr(refimpl, name, thing).__doc__
    _, *parts = re.split(r"(?m)^(\w+)\n-+\n", inspect.cleandoc(thing.__doc__))
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    entries = re.findall(
        r"(?m)^[\w*][^:\n]*", sections.get("Parameters", "") + sections.get("Attributes", "")
    )
    assert set(inspect.signature(thing).parameters) <= set(re.findall(r"\w+", " ".join(entries)))
    assert inspect.isclass(thing) or "Returns" in sections or "Yields" in sections
    assert ">>> " in sections["Examples"]


@pytest.mark.parametrize("package", ["refimpl", "fastimpl"])
def test_the_library_runs_on_numpy_and_scipy_alone(package):
    python(f"""
import sys
for name in "PIL sklearn typer rich matplotlib dask distributed hypothesis faiss".split():
    sys.modules[name] = None
if {package == "refimpl"}:
    sys.modules["fastimpl"] = sys.modules["joblib"] = sys.modules["threadpoolctl"] = None
import numpy, {package} as impl
image = numpy.random.default_rng(0).integers(256, size=(24, 24), dtype="uint8")
spectra = impl.local_pattern_spectra(image)
print(impl.bif_histogram(image).sum(), impl.nearest_l1(spectra, spectra, 1), impl.area_opening(image, 3))""")


def test_help_loads_nothing_heavy():
    code = "from fastimpl.app.cli import *; app_for(COMMANDS)(['--help'], standalone_mode=False)"
    loaded = packages_loaded_by(code)
    assert "typer" in loaded
    assert not loaded & {"numpy", "scipy", "PIL", "sklearn", "matplotlib", "dask", "distributed"}


def test_a_missing_kernel_says_how_to_build_it():
    with pytest.raises(ImportError, match="pip install"):
        Kernel("fastimpl.texture._absent").run()


def test_the_widest_instruction_set_is_chosen_unless_one_is_forced():
    code = "from fastimpl.instruction_sets import *; print(active_instruction_set())"
    assert python(code, MORPHOTEX_ISA="") == [AVAILABLE[-1]]
    assert python(code, MORPHOTEX_ISA="baseline") == ["baseline"]


def test_a_kernel_in_use_follows_the_instruction_set():
    kernel, builds = Kernel("fastimpl.morphology._moments"), set()
    before = kernel.measure
    for name in AVAILABLE:
        with instruction_set(name):
            builds.add(kernel.measure.__module__)
    assert len(builds) == len(AVAILABLE) and kernel.measure is before


def every_job(seed):
    image = samples.texture("cells", seed, 320)
    with fastimpl.thread_limit(2):
        spectra = fastimpl.local_pattern_spectra(image)
        return (
            fastimpl.bif_histogram(image),
            fastimpl.area_opening(image.astype(np.float32), 20),
            fastimpl.pattern_spectrum(fastimpl.max_tree(image)),
            fastimpl.nearest_l1(spectra, spectra, 3),
        )


def test_calls_from_several_threads_at_once_give_the_same_results():
    expected = [every_job(seed) for seed in range(4)] * 2
    with ThreadPoolExecutor(4) as pool:
        assert_identical(list(pool.map(every_job, [0, 1, 2, 3] * 2)), expected)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_threaded_call_runs_again_in_a_forked_worker():
    expected = every_job(0)
    with get_context("fork").Pool(1) as pool:
        assert_identical(pool.apply_async(every_job, [0]).get(timeout=120), expected)
