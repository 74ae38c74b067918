"""Decoders turn pool results into an opinion on each sample. Each loads when it is first used."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from poollab.errors import InputError

if TYPE_CHECKING:
    from poollab.model.evidence import Estimate, Evidence, Prior

# Name: the module of this package, and its function (evidence, prior) -> estimate.
_TABLE = {
    "comp": ("classic", "comp"),
    "dd": ("classic", "dd"),
    "scomp": ("classic", "scomp"),
    "noisy-comp": ("noisy", "noisy_comp"),
    "noisy-dd": ("noisy", "noisy_dd"),
    "spiv": ("spiv", "spiv"),
    "mn": ("neighbourhood", "maximum_neighbourhood"),
    "bayes": ("bayes", "bayes"),
}
DECODERS = tuple(_TABLE)


def check_decoder(name: str) -> None:
    if name not in _TABLE:
        raise InputError(f'There is no decoder "{name}". Choose one of {", ".join(DECODERS)}.')


def decode(name: str, evidence: Evidence, prior: Prior, **tuning: float) -> Estimate:
    """Run the named decoder. `tuning` goes to a decoder that has parameters of its own."""
    check_decoder(name)
    module, function = _TABLE[name]
    decoder = getattr(import_module(f"{__name__}.{module}"), function)
    estimate: Estimate = decoder(evidence, prior, **tuning)
    return estimate
