"""`poollab bounds`: how many tests theory asks for."""

import json
from pathlib import Path
from typing import Annotated

import typer

from poollab.cli.console import print_facts
from poollab.cli.options import AsJson, MaxPoolSize, MaxSplits, share


def bounds(
    samples: Annotated[int, typer.Option(min=2, metavar="N", help="Number of samples.")],
    positives: Annotated[int, typer.Option(min=1, metavar="K", help="Number of positives.")],
    max_splits: MaxSplits = None,
    max_pool_size: MaxPoolSize = None,
    sensitivity: Annotated[
        float | None, typer.Option(parser=share, metavar="S", help="Of one well, for noisy bounds.")
    ] = None,
    specificity: Annotated[
        float | None, typer.Option(parser=share, metavar="S", help="Of one well, for noisy bounds.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the phase diagram: .png, .svg, .pdf.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show the theoretical thresholds, in tests."""
    from poollab.bounds import MEANINGS, flip_chances, sparsity, thresholds

    found = thresholds(
        samples,
        positives,
        max_splits=max_splits,
        max_pool_size=max_pool_size,
        sensitivity=sensitivity,
        specificity=specificity,
    )
    theta = sparsity(samples, positives)
    if plot:
        from poollab.writers.plots import phase_diagram, save

        flips = flip_chances(sensitivity, specificity) if "noisy_dd" in found else None
        save(phase_diagram(theta, flips), plot)
    if as_json:
        print(json.dumps({"theta": theta} | found, indent=2))
        return
    print(f"Tests to find {positives:,} positives among {samples:,} samples (theta = {theta:.3f}):")
    width = max(len(f"{tests:,.0f}") for tests in found.values())
    print_facts([(name, f"{tests:{width},.0f}  {MEANINGS[name]}") for name, tests in found.items()])
    print("These hold for very many samples. For a real batch, use poollab compare or simulate.")
