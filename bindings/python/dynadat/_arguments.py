"""Checks of arguments, whose errors name the argument."""

import operator
import os
from collections.abc import Iterable
from typing import TypeVar

Name = TypeVar("Name")


def unsigned(argument: str, number: int) -> int:
    try:
        number = operator.index(number)
    except TypeError:
        raise TypeError(f"expected an integer for `{argument}`, found {number!r}") from None
    if not 0 <= number < 1 << 64:
        raise ValueError(f"expected `{argument}` to be from 0 to 2**64 - 1, found {number}")
    return number


def names(argument: str, given: Iterable[Name]) -> tuple[Name, ...]:
    # A text would pass for a list of its letters, and "/" among those would grant every file.
    if isinstance(given, str | os.PathLike):
        raise TypeError(f"expected a list for `{argument}`, found {given!r}; write [{given!r}]")
    return tuple(given)
