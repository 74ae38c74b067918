"""The CSV and JSON files, which every run has.

A simulated lab writes them thousands of times. So they are built a column at a time, and each
distinct value is formatted once, which takes a third of the time of the csv and json modules.
"""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from poollab.model.paperwork import Call, Report, Transfer, Tube, UsedWell, Worksheet

EXCEL_UTF_8 = "utf-8-sig"  # without the byte order mark, Excel assumes a national encoding
_FORMULA_STARTS = frozenset("=+-@\t\r")
_SIGNED_NUMBER = re.compile(r"[+-][0-9]+(\.[0-9]+)?")
_NEEDS_QUOTES = re.compile(r'[",\r\n]')
_TRUTH = {True: "true", False: "false"}


def inert(text: str) -> str:
    """The text, with a leading apostrophe if a spreadsheet would run it as a formula."""
    if text[:1] in _FORMULA_STARTS and not _SIGNED_NUMBER.fullmatch(text):
        return "'" + text
    return text


@lru_cache(maxsize=4096)
def plain_number(value: float) -> str:
    """A volume without an exponent, trailing zeros or the noise of binary fractions."""
    return f"{value:.4f}".rstrip("0").rstrip(".")


def _csv_text(text: str) -> str:
    text = inert(text)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


# How each type is written. Anything else is a number.
Formats = Mapping[type, Callable[[Any], str]]
_CSV: Formats = {str: _csv_text, bool: _TRUTH.__getitem__}
_JSON: Formats = {str: json.encoder.encode_basestring, bool: _TRUTH.__getitem__}


def _cells(column: Sequence[Any], formats: Formats) -> Iterable[str]:
    distinct = set(column)
    convert = formats.get(type(column[0]), plain_number)
    return map(dict(zip(distinct, map(convert, distinct), strict=True)).__getitem__, column)


def _write_cells(
    path: Path, header: Iterable[str], columns: Iterable[Iterable[str]], encoding: str
) -> None:
    lines = [",".join(header), *map(",".join, zip(*columns, strict=True)), ""]
    path.write_bytes("\r\n".join(lines).encode(encoding))


def write_csv(
    path: Path, header: Sequence[str], rows: Iterable[Sequence[object]], encoding: str = EXCEL_UTF_8
) -> None:
    columns = (_cells(column, _CSV) for column in zip(*rows, strict=True))
    _write_cells(path, header, columns, encoding)


def write_round_tables(sheet: Worksheet, folder: Path) -> None:
    write_csv(folder / "transfers.csv", Transfer._fields, sheet.transfers)
    write_csv(folder / "wells.csv", UsedWell._fields, sheet.wells)
    if sheet.number > 1:
        write_csv(folder / "retest.csv", Tube._fields, sheet.tubes)


def write_calls(report: Report, folder: Path) -> None:
    columns = dict(zip(Call._fields, zip(*report.calls, strict=True), strict=True))
    if len(report.heading.assay.pathogens) == 1:
        del columns["target"]
    chances = list(map("%.4g".__mod__, columns["probability"]))

    def cells(formats: Formats) -> list[Iterable[str]]:
        return [
            chances if name == "probability" else _cells(column, formats)
            for name, column in columns.items()
        ]

    _write_cells(folder / "calls.csv", columns, cells(_CSV), EXCEL_UTF_8)
    record = "{" + ", ".join(f'"{name}": %s' for name in columns) + "}"
    records = ",\n".join(map(record.__mod__, zip(*cells(_JSON), strict=True)))
    (folder / "calls.json").write_bytes(f"[\n{records}\n]\n".encode())
