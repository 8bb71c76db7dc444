"""The interface that the `_core_<instruction set>` extension modules share."""

from ordhinge._core import families as families
from ordhinge._core import hinge as hinge
from ordhinge._core import latent as latent
from ordhinge._core import ordinal as ordinal
from ordhinge._core import published as published
from ordhinge._core import regression as regression

def default_threads() -> int: ...
