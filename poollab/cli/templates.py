"""poollab templates"""

from pathlib import Path
from typing import Annotated

import typer

from poollab.errors import InputError
from poollab.resources import bundled


def templates(
    out: Annotated[Path, typer.Argument(metavar="[DIR]", help="A new folder.")] = Path(
        "poollab-templates"
    ),
) -> None:
    """Copy the assay presets, the lab file, a sample list and the sample data, to edit or try."""
    import shutil

    if out.exists():
        raise InputError(f"{out} already exists. Name another folder.")
    # Copied without their permissions: an installation can be read-only.
    skipped = shutil.ignore_patterns("*.py", "__pycache__", "*-run")
    for name, target in ("templates", out), ("sample_data", out / "sample_data"):
        shutil.copytree(bundled(name), target, ignore=skipped, copy_function=shutil.copyfile)
        for folder in (target, *target.glob("*/")):
            folder.chmod(folder.stat().st_mode | 0o700)
    print(f"Copied to {out}. Give an edited file to --assay or --lab.")
