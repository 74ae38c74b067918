"""Records to files. Each format's module is imported only when that format is asked for."""

from collections.abc import Collection
from pathlib import Path

from poollab.model.paperwork import Report, Worksheet
from poollab.writers import tables

FORMATS = ("pdf", "xlsx", "csv", "tecan", "echo", "opentrons", "setup")


def write_round(sheet: Worksheet, folder: Path, formats: Collection[str]) -> list[str]:
    """Write a round's files into an empty folder, and return notices for the user."""
    tables.write_round_tables(sheet, folder)
    return []


def write_report(report: Report, folder: Path, formats: Collection[str]) -> None:
    """Write the calls, and the report in the formats asked for, into an empty folder."""
    tables.write_calls(report, folder)
