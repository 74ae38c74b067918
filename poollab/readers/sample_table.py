"""Where a file lists its samples: which sheet, which rows, and which column holds the IDs."""

import re
from dataclasses import replace

from poollab.errors import InputError
from poollab.model.plates import parse_well
from poollab.readers.grids import column_runs
from poollab.readers.sheets import Sheet, cell, column_letters
from poollab.readers.tables import Columns, Table, Vocabulary
from poollab.readers.words import key, listed, quoted

NAMES = {
    "own_id": "sample id",
    "id": "sample, samples, sample ids, sample name, sample number, sample no, sample code, "
    "sample barcode, sample identifier, specimen, specimen id, specimen number, specimen no, "
    "specimen barcode, barcode, barcodes, 2d barcode, tube barcode, tube code, tube id, accession, "
    "accession number, accession no, accession id, lab id, lab number, lab no, lims id, id, ids, "
    "identifier, probe, proben id, probennummer, échantillon, muestra",
    "rack": "source plate, rack, rack id, rack barcode, rack name, rack no, rack number, plate, "
    "plate id, plate barcode, plate name, box, box id, container id",
    "well": "source well, well, well position, well id, position, pos, rack position, "
    "tube position, location cell",
    "place": "location, slot",  # a position in some files, a ward or a freezer in others
    "row": "row, location row",
    "column": "column, col, location column",
    "risk": "risk, risk percent",
    "group": "group",
    "volume": "volume ul, volume ml, volume, vol ul, vol ml, sample volume ul, sample volume ml, "
    "sample volume",
    "specimen": "specimen type, sample type",
    "other": "date, time, note, notes, comment, comments, status",
}
VOCABULARY = Vocabulary(**NAMES)
_TITLE_ROWS = 100
_HEADING = re.compile(
    r"\D*(?:sample|specimen|patient|animal|donor|tube|barcode|name|number|nummer|\b(?:id|no|nr|tag)\b)\D*",
    re.I,
)


def find_sample_table(sheets: list[Sheet], id_column: str | None, notices: list[str]) -> Table:
    """The table, with the IDs under the role "id". Without a header its `top` is -1."""
    filled = [sheet for sheet in sheets if not sheet.hidden and any(map(any, sheet.rows))]
    headed = [table for sheet in filled if (table := _headed(sheet, id_column))]
    with_ids = [t for t in headed if {"own_id", "id", "chosen"} & t.columns.keys()]
    headed = with_ids or headed
    if len(headed) > 1 or (not headed and len(filled) != 1):
        raise InputError(
            f"{sheets[0].file}: it is unclear which sheet lists the samples "
            f"({listed([sheet.name for sheet in filled])}). Put them all on one sheet."
        )
    if not headed:
        return _bare(filled[0], id_column, notices)
    table = headed[0]
    if len(filled) > 1:
        notices.append(f"Only the sheet {quoted(table.sheet.name)} was read.")
    table.refuse_split_cells()
    column = _id_column(table, id_column, notices)
    _refuse_ids_above(table, column)
    others = {
        role: kept
        for role, found in table.columns.items()
        if (kept := [c for c in found if c != column])
    }
    return replace(table, columns=others | {"id": [column]})


def _headed(sheet: Sheet, id_column: str | None) -> Table | None:
    """Under the row with the most known names: a scanner's preamble has some too."""
    best: tuple[bool, int] = (False, 0)
    table = None
    for index, row in enumerate(sheet.rows[:_TITLE_ROWS]):
        columns = VOCABULARY.columns(row)
        if chosen := [c for c, name in enumerate(row) if id_column and _is_named(name, id_column)]:
            columns["chosen"] = chosen
        has_ids = bool({"own_id", "id", "chosen"} & columns.keys())
        # Without a known ID column, `Rack ID, R-17` is a preamble and `TRUE, pos` is data.
        if not has_ids and (
            any(re.search("[0-9]{2}|^.?[0-9]", text) for text in row) or sum(map(bool, row)) < 2
        ):
            continue
        score = has_ids, len(columns)
        if score > best:
            best, table = score, Table(sheet, index, len(sheet.rows), columns)
    return table


def has_id_header(sheet: Sheet) -> bool:
    """Over a column; "Samples" over a grid is a title."""
    table = _headed(sheet, None)
    if table is None or not {"own_id", "id"} & table.columns.keys():
        return False
    return not any(map(column_runs, sheet.rows[table.top : table.top + 3]))


def _is_named(name: str, wanted: str) -> bool:
    return name == wanted or (
        len(wanted) > 1 and not wanted.isdigit() and key(name) == key(wanted) != ""
    )


def _id_column(table: Table, wanted: str | None, notices: list[str]) -> int:
    named = [column for column, name in enumerate(table.header) if name]
    if wanted:
        column = table.column("chosen")
        return _by_position(table.sheet, wanted, table.header) if column is None else column
    known = {column for found in table.columns.values() for column in found}
    unknown = [column for column in named if column not in known]
    choices = table.columns.get("own_id") or table.columns.get("id") or unknown
    if len(choices) > 1:
        choices = [column for column in choices if any(table.values(column))]
    if len(choices) != 1:
        raise table.sheet.error(
            table.top,
            None,
            "it is unclear which column holds the sample IDs. Name it with --id-column: "
            f"{listed([table.header[column] for column in choices or named])}.",
        )
    if table.columns.get("own_id") != choices or "id" in table.columns:
        if len(named) > 1 and (unknown or "own_id" in table.columns):
            notices.append(f"Sample IDs are from the column {quoted(table.header[choices[0]])}.")
    return choices[0]


def _by_position(sheet: Sheet, wanted: str, first_row: list[str]) -> int:
    for column in range(len(first_row)):
        if wanted.upper() in (column_letters(column), str(column + 1)):
            return column
    raise InputError(
        f"{sheet.file} has no column {quoted(wanted)}. Give --id-column one of "
        f"{listed(list(filter(None, first_row)))}, or a column letter."
    )


def _refuse_ids_above(table: Table, column: int) -> None:
    """In a list without a header, a sample called "ID" must not turn those above it into titles."""
    if sum(map(bool, table.header)) > 1 or table.top == 0:
        return
    text = cell(table.sheet.rows[table.top - 1], column)
    if re.fullmatch(r"\S*[0-9]\S*", text):
        raise table.sheet.error(
            table.top - 1,
            column,
            f"{quoted(text)} stands above the header {quoted(table.header[column])}. "
            'Make "sample_id" the first row.',
        )


def _bare(sheet: Sheet, wanted: str | None, notices: list[str]) -> Table:
    """A list or a rack scan without a known header: the columns show what they are."""
    table = Table(sheet, -1, len(sheet.rows), {})
    body = list(table.body())
    scan = [index for index, row in body if sum(map(bool, row)) > 1 and any(map(parse_well, row))]
    if 2 * len(scan) > len(body):
        table = replace(table, top=scan[0] - 1)
    width = max(len(row) for _, row in body)
    if width > 100:
        raise sheet.error(body[0][0], None, "the samples must be listed downwards, one per row.")
    values = {column: texts for column in range(width) if any(texts := table.values(column))}
    columns: Columns = {}
    if len(values) > 1:
        wells = [c for c, texts in values.items() if all(map(parse_well, filter(None, texts)))]
        if len(wells) == 1:
            columns["well"] = wells
            del values[wells[0]]
            racks = [
                c
                for c, texts in values.items()
                if all(texts) and len(set(texts)) <= (len(texts) + 7) // 8 < len(texts)
            ]
            if len(racks) == 1 and len(values) > 1:
                columns["rack"] = racks
                del values[racks[0]]
    first, row = next(table.body())
    if not wanted and len(values) > 1:
        raise sheet.error(
            first,
            None,
            'no column is called "sample_id". Add that header, or name the column of IDs with '
            f"--id-column, by its header or letter. The row holds {listed(list(filter(None, row)))}.",
        )
    column = _by_position(sheet, wanted, row) if wanted else next(iter(values))
    columns = {role: found for role, found in columns.items() if found != [column]}
    return _below_heading(replace(table, columns=columns | {"id": [column]}), notices)


def _below_heading(table: Table, notices: list[str]) -> Table:
    column = table.columns["id"][0]
    index, _ = next(table.body())
    first, *rest = table.values(column)
    if not rest or "well" in table.columns:
        return table
    numbered = all(re.search("[0-9]", text) for text in rest[:100])
    if numbered and _HEADING.fullmatch(first[:100]):
        notices.append(f"The first row, {quoted(first)}, was taken for a header.")
        return replace(table, top=index)
    set_apart = first.count(" ") > 1 or (" " in first and not any(table.sheet.rows[index + 1]))
    if set_apart and 2 * sum(" " in text for text in rest) < len(rest):
        raise table.sheet.error(
            index,
            column,
            f'{quoted(first)} may be a title or a sample. Put the header "sample_id" above the IDs.',
        )
    if numbered and not re.search("[0-9]", first):
        notices.append(
            f'The first row, {quoted(first)}, was taken for a sample. If it is a header, write "sample_id".'
        )
    return table
