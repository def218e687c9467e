"""Generates related tables of test data from Polydat programs, as streams that any Arrow library reads.

>>> shop = dynadat.load("shop.polydat", seed=7, scale=0.1)
>>> polars.DataFrame(shop["customer"])
"""

import importlib
from typing import TYPE_CHECKING

from . import _native
from ._errors import BuildError, Diagnostic, Error, EvalError, ProgramWarning, UnknownNameError
from ._program import Options, Program, load
from ._program import compile as compile
from ._rows import ForeignKey, Results, Rows, Table

__version__ = _native.VERSION
# Not `compile`, which would hide Python's own.
__all__ = [
    "BuildError",
    "Diagnostic",
    "Error",
    "EvalError",
    "ForeignKey",
    "Options",
    "Program",
    "ProgramWarning",
    "Results",
    "Rows",
    "Table",
    "UnknownNameError",
    "load",
]

if TYPE_CHECKING:
    from . import spark as spark
else:

    def __getattr__(name: str) -> object:
        # It imports PySpark, which few users have.
        if name == "spark":
            return importlib.import_module(".spark", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
