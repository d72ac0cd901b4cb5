"""Each public function is documented once, in the oracle."""

from collections.abc import Callable
from typing import TypeVar

Function = TypeVar("Function", bound=Callable[..., object])


def twin_of(oracle: Function) -> Callable[[Function], Function]:
    """Give a function the docstring of the oracle that it equals."""

    def documented(function: Function) -> Function:
        function.__doc__ = oracle.__doc__
        return function

    return documented
