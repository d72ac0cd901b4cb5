"""Builds the kernels. Everything else about the distribution is in pyproject.toml.

A .pyx whose first line is `# vectorised` is compiled once per instruction set, and
`fastimpl.instruction_sets` picks one at run time. MORPHOTEX_BUILD chooses the kind of build:
`release` (the default), `debug` (bounds checks) or `sanitize` (AddressSanitizer and UBSan).
"""

import os
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# Contraction into fused multiply-adds would round differently from the oracle. These override CFLAGS.
EXACT_FLOATS = ["-fno-fast-math", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
# CFLAGS reach the linker too, where these add code that makes the whole process flush subnormals to zero.
FLUSHING_FLAGS = {"-Ofast", "-ffast-math", "-funsafe-math-optimizations", "-ffp-model=fast", "-mdaz-ftz"}
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
GNU_FLAGS = {
    "release": ["-O3", "-g0"],
    "debug": ["-O1", "-g"],
    "sanitize": ["-O1", "-g1", "-fno-wrapv", *SANITIZERS],
}
GNU_INSTRUCTION_FLAGS = {
    "x86_64_v3": ["-march=x86-64-v3"],
    "x86_64_v4": ["-march=x86-64-v4", "-mprefer-vector-width=512"],
}
# Typed memoryviews need much support code. Compiling it once halves the build time.
SHARED_UTILITIES = "fastimpl._cyutility"

BUILD = os.environ.get("MORPHOTEX_BUILD", "release")
if BUILD not in GNU_FLAGS:
    raise SystemExit(f"MORPHOTEX_BUILD must be one of {', '.join(GNU_FLAGS)}, not {BUILD!r}")
GENERATED = Path("build", BUILD)


def targets_x86_64() -> bool:
    """Whether the build is for x86-64 alone; a universal macOS build is not."""
    target = os.environ.get("ARCHFLAGS") or sysconfig.get_platform()
    return "x86_64" in target and "arm64" not in target


def variants(source: Path) -> list[Extension]:
    """The baseline extension of a kernel, and one per wider instruction set if it asks for them."""
    name = ".".join(source.with_suffix("").parts)
    extensions = [Extension(name, [source.as_posix()])]
    if targets_x86_64() and source.read_text(encoding="utf-8").startswith("# vectorised"):
        for instruction_set, flags in GNU_INSTRUCTION_FLAGS.items():
            wrapper = GENERATED / f"{name.replace('.', '_')}_{instruction_set}.pyx"
            if not wrapper.exists():
                wrapper.write_text(f'include "{source.as_posix()}"\n', encoding="utf-8")
            extensions.append(
                Extension(f"{name}_{instruction_set}", [wrapper.as_posix()], extra_compile_args=[*flags])
            )
    return extensions


def kernels(sources: list[Path]) -> list[Extension]:
    GENERATED.mkdir(parents=True, exist_ok=True)
    checked = BUILD == "debug"
    shared = Extension(SHARED_UTILITIES, [(GENERATED / "_cyutility.c").as_posix()])
    return cythonize(
        [shared, *(extension for source in sources for extension in variants(source))],
        build_dir=GENERATED.as_posix(),
        include_path=["."],
        shared_utility_qualified_name=SHARED_UTILITIES,
        compiler_directives={
            "language_level": 3,
            "boundscheck": checked,
            "initializedcheck": checked,
            "wraparound": False,
            "cdivision": True,
            "binding": False,
            "auto_pickle": False,
        },
    )


class BuildKernels(build_ext):
    """Adds the flags for the kind of build, and compiles on every core."""

    def finalize_options(self) -> None:
        super().finalize_options()
        self.parallel = self.parallel or os.cpu_count()

    def build_extensions(self) -> None:
        if self.compiler.compiler_type == "msvc":
            raise SystemExit("The kernels need gcc or clang. On Windows, build them under WSL.")
        self.compiler.linker_so = [flag for flag in self.compiler.linker_so if flag not in FLUSHING_FLAGS]
        for extension in self.extensions:
            extension.extra_compile_args = [*extension.extra_compile_args, *GNU_FLAGS[BUILD], *EXACT_FLOATS]
            extension.extra_link_args = SANITIZERS if BUILD == "sanitize" else []
        super().build_extensions()


if __name__ == "__main__":
    setup(
        ext_modules=kernels(sorted(Path("fastimpl").rglob("*.pyx"))),
        cmdclass={"build_ext": BuildKernels},
        options={"build": {"build_base": GENERATED.as_posix()}},
    )
