"""The grid finder: column numbers along a row, and row letters down the side."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from poollab.model.plates import PLATES, ROW_LETTERS, well_name
from poollab.readers.results import plate_named
from poollab.readers.sheets import Row, Sheet, cell
from poollab.readers.words import key, number

MOST_GRIDS = 2_000
_COLUMN_NUMBERS = {text: n for n in range(1, 49) for text in (f"{n}", f"{n:02}", f"{n}.0")}
_ROWS = {text: n for n, letter in enumerate(ROW_LETTERS) for text in (letter, letter.lower())}


class Run(NamedTuple):
    """Consecutive column numbers in a header row."""

    start: int  # in the sheet
    end: int
    first: int  # the number that stands at `start`


@dataclass(frozen=True)
class Grid:
    sheet: Sheet
    top: int
    run: Run
    lines: dict[int, int]  # plate row -> sheet row
    label: str
    plate: str

    def cells(self) -> Iterator[tuple[str, int, int]]:
        """Each well, with its row and column in the sheet."""
        start, end, first = self.run
        for plate_row, row in self.lines.items():
            for column in range(start, end):
                yield well_name(plate_row, first - 1 + column - start), row, column

    def texts(self) -> list[str]:
        rows = self.sheet.rows
        return [text for _, row, column in self.cells() if (text := cell(rows[row], column))]


def column_runs(row: Row) -> list[Run]:
    runs = []
    start = 0
    numbers = [_COLUMN_NUMBERS.get(text, -9) for text in row]
    for column in range(1, len(row) + 1):
        if column == len(row) or numbers[column] != numbers[column - 1] + 1:
            if column - start > 1:
                runs.append(Run(start, column, numbers[start]))
            start = column
    return runs


def find_grids(sheet: Sheet) -> list[Grid]:
    """A grid with several lines to each plate row counts as a grid per line."""
    # In a lettered row, "1, 2" are counts, not column numbers.
    headers = [
        (index, runs)
        for index, row in enumerate(sheet.rows)
        if (runs := column_runs(row)) and not any(t in _ROWS for t in row[: runs[0].start])
    ]
    grids: list[Grid] = []
    plate, done = "", 0
    for top, runs in headers:
        if top < done:
            continue
        above = [row for row in sheet.rows[done:top] if any(row)]
        plate = next(filter(None, map(plate_named, reversed(above))), plate)
        done = top + 1
        for order, run in enumerate(runs):
            corner = cell(sheet.rows[top], run.start - 1)
            if key(cell(sheet.rows[top], runs[0].start - 1)).startswith("temperature"):
                layers, title = _softmax(sheet, top, run), _softmax_title(above, order, len(runs))
            else:
                layers, title = _lettered(sheet, top, run), _title(above, corner)
            if layers and run.first + run.end - run.start > 25:
                raise sheet.error(top, None, "the grid has over 24 columns. Use 96 or 384 wells.")
            for name, lines in layers.items():
                label = name if name and not name.startswith("line ") else f"{title} {name}".strip()
                grids.append(Grid(sheet, top, run, lines, label, plate_named([corner]) or plate))
                done = max(done, max(lines.values()) + 1)
            if len(grids) > MOST_GRIDS:
                raise sheet.error(top, None, f"over {MOST_GRIDS:,} grids. Export one read only.")
    return grids


def _title(above: list[Row], corner: str) -> str:
    texts = [" ".join(filter(None, row[:4])) for row in above[-12:] if not plate_named(row)]
    wavelength = [text for text in texts[:-1] if key(text).startswith("wavelength")]
    own = [corner] if key(corner) not in ("", "row", "well") and not plate_named([corner]) else []
    return " ".join(wavelength[-1:] + texts[-1:] + own)[:200]


def _lettered(sheet: Sheet, top: int, run: Run) -> dict[str, dict[int, int]]:
    """The lines of each layer, by its name."""
    rows = sheet.rows
    below = [i for i in range(top + 1, min(top + 400, len(rows))) if any(rows[i][: run.end + 1])]
    sides = [
        c for c in (run.start - 1, run.start - 2) if below and cell(rows[below[0]], c) in _ROWS
    ]
    if not sides:
        return {}
    side = sides[0]
    stacks: dict[int, list[int]] = {}
    last = -1
    for index in below:
        letter = cell(rows[index], side)
        if letter in _ROWS and _ROWS[letter] > last:
            last = _ROWS[letter]
            stacks[last] = [index]
        elif letter in _ROWS and _ROWS[letter] != last:
            raise sheet.error(
                index,
                side,
                f"row {letter} is out of order. Give each plate its own row of column numbers, "
                "and its rows from A down.",
            )
        elif (letter and letter not in _ROWS) or run in column_runs(rows[index]):
            break
        else:
            stacks[last].append(index)
        beyond = cell(rows[index], run.end)
        if (
            sheet.separator == ","
            and number(beyond) is not None
            and len(rows[index]) > len(rows[top])
        ):
            raise sheet.error(
                index,
                None,
                "the row has more cells than the header. Use decimal points, not commas.",
            )
    depth = min(map(len, stacks.values()))
    first_stack = next(iter(stacks.values()))
    if len(stacks) > 1 and len(first_stack) > depth:
        raise sheet.error(
            first_stack[0],
            None,
            "the plate's rows differ in their number of lines. Export it again.",
        )
    beside = run.end if side == run.start - 1 else run.start - 1
    layers = {}
    for line in range(depth):
        lines = {plate_row: stack[line] for plate_row, stack in stacks.items()}
        names = {cell(rows[index], beside) for index in lines.values()}
        name = names.pop() if len(names) == 1 else ""
        if depth > 1 and (not name or name in layers):
            name = f"line {line + 1} {name}".strip()
        layers[name] = lines
    return layers


def _softmax(sheet: Sheet, top: int, run: Run) -> dict[str, dict[int, int]]:
    """SoftMax Pro writes no row letters, so only a block of exactly a plate's size is safe."""
    heights = {plate.columns: plate.rows for plate in PLATES.values()}
    height = heights.get(run.end - run.start) if run.first == 1 else None
    block = []
    for index in range(top + 1, min(top + 100, len(sheet.rows))):
        row = sheet.rows[index]
        if cell(row, 0).startswith("~") or (not any(row[:2]) and run in column_runs(row)):
            break
        block.append(index)
    filled = [index for index in block if any(sheet.rows[index])]
    if height and len(filled) < height and len(block) in (height, height + 1):
        # Unread rows are empty, but the temperature still marks row A.
        whole = all(len(sheet.rows[index]) >= run.end for index in block[:height])
        filled = block[:height] if whole and filled[:1] == block[:1] else []
    if len(filled) != height:
        raise sheet.error(
            top, None, "this is not one read of a 96- or 384-well plate. Export an endpoint read."
        )
    return {"": dict(enumerate(filled))}


def _softmax_title(above: list[Row], order: int, reads: int) -> str:
    settings = above[-1] if above else []
    wavelengths = cell(settings, 15).split()
    read = wavelengths[order] if len(wavelengths) == reads else f"read {order + 1}"
    return f"{cell(settings, 5)} {read}".strip()
