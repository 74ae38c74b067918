"""Designs say which samples go into which pools. Each loads when it is first used."""

from __future__ import annotations

from dataclasses import dataclass
from importlib import import_module
from numbers import Integral
from typing import TYPE_CHECKING

from poollab.errors import InputError

if TYPE_CHECKING:
    from numpy.random import Generator

    from poollab.model.design import Design


@dataclass(frozen=True)
class Request:
    """What a design is for. `pools` and `splits` fix m and Δ; the limits are never exceeded.

    A design whose structure allows only some sizes (array, hypercube, transversal) takes `pools`
    as the most it may use. For hierarchical and delta-splitting, `splits` is the number of stages.
    """

    samples: int
    positives: float
    pools: int | None = None
    splits: int | None = None
    max_pool_size: int | None = None
    max_splits: int | None = None


# Name: the module of this package, and its function (request, rng) -> design.
_TABLE = {
    "individual": ("groups", "individual_tests"),
    "dorfman": ("groups", "dorfman_groups"),
    "array": ("grids", "square_arrays"),
    "regular": ("scattered", "least_overlap"),
    "constant-column": ("scattered", "constant_column"),
    "bernoulli": ("scattered", "bernoulli"),
    "sparse": ("scattered", "sparse"),
    "transversal": ("grids", "transversal"),
    "hypercube": ("grids", "hypercube"),
    "spatially-coupled": ("coupled", "spatially_coupled"),
    "quantitative": ("scattered", "quantitative"),
    "hierarchical": ("groups", "hierarchical"),
    "delta-splitting": ("groups", "delta_splitting"),
    "binary-splitting": ("groups", "binary_splitting"),
}
DESIGNS = tuple(_TABLE)


def check_design(name: str) -> None:
    if name not in _TABLE:
        raise InputError(f'There is no design "{name}". Choose one of {", ".join(DESIGNS)}.')


def build(name: str, request: Request, rng: Generator, **tuning: int) -> Design:
    """The first round of the named design. `tuning` goes to one with parameters of its own."""
    check_design(name)
    _check_request(request)
    module, function = _TABLE[name]
    builder = getattr(import_module(f"{__name__}.{module}"), function)
    design: Design = builder(request, rng, **tuning)
    if request.max_pool_size and (size := design.sizes.max()) > request.max_pool_size:
        raise InputError(
            f"This {name} design needs pools of {size} samples, over the limit of "
            f"{request.max_pool_size}. Raise --max-pool-size or --pools."
        )
    if request.max_splits and (splits := design.splits.max()) > request.max_splits:
        raise InputError(
            f"This {name} design puts a sample into {splits} pools, over the limit of "
            f"{request.max_splits}. Raise --max-splits, or choose another design."
        )
    return design


def check_at_least_one(option: str, value: int | None) -> None:
    if value is not None and (value < 1 or not isinstance(value, Integral)):
        raise InputError(f"--{option.replace('_', '-')} is a whole number from 1, not {value}.")


def _check_request(request: Request) -> None:
    for field in ("samples", "pools", "splits", "max_pool_size", "max_splits"):
        check_at_least_one(field, getattr(request, field))
    if not 0 <= request.positives <= request.samples:
        raise InputError(f"--positives must be from 0 to the {request.samples} samples.")
    if request.splits and request.splits > (request.max_splits or request.splits):
        raise InputError(
            f"--splits {request.splits} is over the limit of {request.max_splits}. "
            "Lower it, or raise --max-splits."
        )
