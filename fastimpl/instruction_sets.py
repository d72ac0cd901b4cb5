"""Chooses among the builds of each kernel: the widest that the processor runs, or MORPHOTEX_ISA."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

_MODULE_SUFFIXES = {"baseline": "", "x86-64-v3": "_x86_64_v3", "x86-64-v4": "_x86_64_v4"}


def _compiled(name: str) -> ModuleType:
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        raise ImportError(
            f"the compiled kernel {name} is missing; build it with `pip install -e .` in the source folder"
        ) from error


AVAILABLE = tuple(_MODULE_SUFFIXES)[: _compiled("fastimpl._cpu").vector_level() + 1]


def _checked(name: str) -> str:
    if name not in AVAILABLE:
        raise ValueError(f"MORPHOTEX_ISA must be one of {', '.join(AVAILABLE)} here, not {name!r}")
    return name


_active = _checked(os.environ.get("MORPHOTEX_ISA") or AVAILABLE[-1])
_KERNELS: list["Kernel"] = []


def active_instruction_set() -> str:
    return _active


@contextmanager
def instruction_set(name: str) -> Iterator[None]:
    """Run every kernel in the process on one of `AVAILABLE`. This is for tests and benchmarks."""
    previous = _active
    _activate(_checked(name))
    try:
        yield
    finally:
        _activate(previous)


def _activate(name: str) -> None:
    global _active
    _active = name
    for kernel in _KERNELS:
        vars(kernel).clear()


@cache
def _build_of(name: str, instructions: str) -> ModuleType:
    variant = name + _MODULE_SUFFIXES[instructions]
    # Kernels that gain nothing from wider vectors have the baseline build alone.
    return _compiled(variant if find_spec(variant) else name)


class Kernel:
    """Stands for a compiled module, and forwards to its build for the active instruction set."""

    # The dictionary holds nothing but the functions found so far, which spares small calls the search.
    __slots__ = ("__dict__", "_name")

    def __init__(self, name: str) -> None:
        self._name = name
        _KERNELS.append(self)

    def __getattr__(self, attribute: str) -> Any:
        return vars(self).setdefault(attribute, getattr(_build_of(self._name, _active), attribute))
