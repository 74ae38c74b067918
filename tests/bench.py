"""A technician for the tests: runs the command, and reads wells as the paperwork says."""

import contextlib
import csv
import io
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import openpyxl

from poollab.cli import main


class Done(NamedTuple):
    status: int
    output: str
    errors: str

    @property
    def text(self):
        return self.output + self.errors


def poollab(*arguments, expect=0):
    output, errors = io.StringIO(), io.StringIO()
    with (
        mock.patch.object(sys, "argv", ["poollab", *map(str, arguments)]),
        contextlib.redirect_stdout(output),
        contextlib.redirect_stderr(errors),
    ):
        try:
            status = main()
        except SystemExit as stop:
            status = stop.code or 0
    done = Done(status, output.getvalue(), errors.getvalue())
    assert expect is None or status == expect, done.text
    return done


def rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_rows(path, table):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(table)
    return Path(path)


def ids(count):
    return [f"S{number:04d}" for number in range(count)]


def plan(parent, samples, *options, formats="csv", expect=0, **columns):
    """Plans `samples` (IDs, or their number) with these extra columns into parent/run."""
    names = ids(samples) if isinstance(samples, int) else samples
    table = [["sample_id", *columns], *zip(names, *columns.values(), strict=True)]
    listed, run = write_rows(parent / "samples.csv", table), parent / "run"
    done = poollab("plan", listed, "--out", run, "--formats", formats, *options, expect=expect)
    return done if expect else run


def members(folder):
    """The samples of each well, by plate and well."""
    found = defaultdict(list)
    for row in rows(folder / "transfers.csv"):
        found[row["plate"], row["well"]].append(row["sample_id"])
    return found


def truthful(folder, positives, positive="positive", negative="negative"):
    """What a faultless instrument reads in each well."""
    held = members(folder)
    return {
        (place := (row["plate"], row["well"])): positive
        if row["role"] == "positive_control" or set(held.get(place, ())) & set(positives)
        else negative
        for row in rows(folder / "wells.csv")
    }


def place_of(folder, role, plate="1"):
    wells = rows(folder / "wells.csv")
    return next(
        (plate, row["well"]) for row in wells if (row["role"], row["plate"]) == (role, plate)
    )


def readout(folder, results, name="readout.csv"):
    table = [["plate", "well", "result"], *([*place, result] for place, result in results.items())]
    return write_rows(folder / name, table)


def decode(folder, results, *options, expect=0):
    path = readout(folder.parent.parent, results)
    return poollab("decode", path, "--plan", folder, *options, expect=expect)


def finish(run, positives, *options, start=1):
    """Decode every round without a fault, and return the calls."""
    number = start
    while (folder := run / f"round-{number}").exists():
        decode(folder, truthful(folder, positives), *options)
        number += 1
    return calls(run)


def calls(run):
    return {row["sample_id"]: row["call"] for row in rows(run / "calls.csv")}


def called(run, call):
    return {id_ for id_, found in calls(run).items() if found == call}


def type_into(book, results):
    workbook = openpyxl.load_workbook(book)
    header, *body = workbook["Results"].iter_rows()
    column = {cell.value: index for index, cell in enumerate(header)}
    for row in body:
        if (place := (str(row[column["Plate"]].value), row[column["Well"]].value)) in results:
            row[column["Result"]].value = results[place]
    workbook.save(book)
    return book


def snapshot(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and path.name != ".lock"
    }
