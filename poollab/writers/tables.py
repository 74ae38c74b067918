"""The CSV and JSON files, which every run has."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path

from poollab.model.paperwork import Call, Report, Transfer, Tube, UsedWell, Worksheet

_FORMULA_STARTS = frozenset("=+-@\t\r")
_SIGNED_NUMBER = re.compile(r"[+-][0-9]+(\.[0-9]+)?")


def inert(text: str) -> str:
    """The text, with a leading apostrophe if a spreadsheet would run it as a formula."""
    if text[:1] in _FORMULA_STARTS and not _SIGNED_NUMBER.fullmatch(text):
        return "'" + text
    return text


@lru_cache(maxsize=4096)
def plain_number(value: float) -> str:
    """A volume without an exponent, trailing zeros or the noise of binary fractions."""
    return f"{value:.4f}".rstrip("0").rstrip(".")


def write_csv(
    path: Path, header: Sequence[str], rows: Iterable[Sequence[object]], encoding: str = "utf-8-sig"
) -> None:
    """The byte order mark makes Excel read the file as UTF-8."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(header)
    writer.writerows(rows)
    path.write_bytes(buffer.getvalue().encode(encoding))


def write_round_tables(sheet: Worksheet, folder: Path) -> None:
    write_csv(
        folder / "transfers.csv",
        Transfer._fields,
        (
            (inert(sample), inert(rack), source, inert(pool), plate, well, plain_number(volume))
            for sample, rack, source, pool, plate, well, volume in sheet.transfers
        ),
    )
    write_csv(
        folder / "wells.csv",
        UsedWell._fields,
        (
            (plate, well, role, inert(pool), samples, plain_number(volume))
            for plate, well, role, pool, samples, volume in sheet.wells
        ),
    )
    if sheet.number > 1:
        write_csv(
            folder / "retest.csv",
            Tube._fields,
            (
                (inert(sample), inert(rack), source, inert(reason))
                for sample, rack, source, reason in sheet.tubes
            ),
        )


def write_calls(report: Report, folder: Path) -> None:
    several = len(report.heading.assay.pathogens) > 1
    header = [name for name in Call._fields if several or name != "target"]
    rows, records = [], []
    for sample, call, chance, reason, target, final, confirmed, size, rack, well in report.calls:
        rounded = f"{chance:.4g}"
        record = {
            "sample_id": sample,
            "call": call,
            "probability": float(rounded),
            "reason": reason,
            "target": target,
            "final": final,
            "confirmed": confirmed,
            "pool_size": size,
            "source_plate": rack,
            "source_well": well,
        }
        row = [
            inert(sample),
            call,
            rounded,
            inert(reason),
            "true" if final else "false",
            "true" if confirmed else "false",
            str(size),
            inert(rack),
            well,
        ]
        if several:
            row.insert(4, inert(target))
        else:
            del record["target"]
        rows.append(row)
        records.append(record)
    write_csv(folder / "calls.csv", header, rows)
    (folder / "calls.json").write_bytes(json.dumps(records, ensure_ascii=False).encode())
