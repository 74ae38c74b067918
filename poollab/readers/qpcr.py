"""What is particular to the tables of qPCR instruments: their flags, and their ways to say "no Ct"."""

import re

from poollab.model.readout import State
from poollab.readers.results import Result, typed_result
from poollab.readers.sheets import ErrorCell, cell
from poollab.readers.tables import Table
from poollab.readers.words import key, quoted, word_state

LATEST_CT = 100

# Column names that instruments write and people do not.
_INSTRUMENT_COLUMNS = {
    *("wellposition", "targetname", "detector", "detectorname", "task", "reporter", "fluor"),
    *("content", "welltype", "dye", "omit", "include", "included", "excluded", "ampstatus"),
    *("crossingpoint", "repct", "ctcomment", "ctmean", "cqmean", "ctdrn", "ctdr", "cqδr", "cqδrn"),
}
# An instrument with all these columns writes an empty cell, NaN or N/A where nothing amplified.
_EMPTY_MEANS_NO_CT = [
    {"well", "fluor", "content"},  # Bio-Rad CFX
    {"well", "fluor", "cqmean"},
    {"pos", "cp", "include"},  # LightCycler 480
    {"pos", "cp", "standard"},
    {"position", "crossingpoint"},
    {"no", "ct", "repct"},  # Rotor-Gene
    {"no", "ct", "ctcomment"},
    {"no", "ct", "givenconc"},
]
_ROTOR_GENE_TITLE = re.compile(r"analysis of Cycling [A-Z]\.(.+?)(?: \((.*)\))?$", re.I)
_LIGHTCYCLER_TITLE = re.compile(r"Selected Filter: *(.+?)(?: *\([0-9 -]+\))?$", re.I)
_YES, _NO = (
    {"true", "1", "y", "yes", "x", "wahr", "vrai"},
    {"false", "0", "n", "no", "falsch", "faux"},
)
# Verdicts that only instruments write, by key.
_VERDICTS: dict[str, State] = {
    "pdcpositive": "detected",
    "pdcnegative": "not_detected",
    "pdcuncertain": "inconclusive",
    "negntc": "not_detected",
    "negreff": "inconclusive",
    "negmultict": "inconclusive",
}


def _names(table: Table) -> set[str]:
    return {key(name.partition(" (")[0] if "onc" in name else name) for name in table.header}


def is_export(table: Table, result_columns: dict[int, str]) -> bool:
    if "ct" not in table.columns:
        return False
    names = _names(table)
    return bool(names & _INSTRUMENT_COLUMNS) or any(marks <= names for marks in _EMPTY_MEANS_NO_CT)


class Export:
    """A table that a qPCR instrument wrote."""

    def __init__(self, table: Table) -> None:
        self._table = table
        names = _names(table)
        self._empty_means_no_ct = any(marks <= names for marks in _EMPTY_MEANS_NO_CT)
        # LightCycler 96 gives every reaction a Cq, so only its call says which amplified.
        self._call = table.column("result") if {"position", "genename", "call"} <= names else None

    @property
    def channel(self) -> tuple[str, str]:
        """The dye and the target, where the title above the table names them."""
        table = self._table
        for row in reversed(table.sheet.rows[max(table.top - 6, 0) : table.top]):
            title = " ".join(filter(None, row))[:500]
            if match := _ROTOR_GENE_TITLE.search(title):
                page = match[2] or ""
                return match[1], "" if re.fullmatch("page [0-9]+", page, re.I) else page
            if match := _LIGHTCYCLER_TITLE.search(title):
                return match[1], ""
        return "", ""

    def result(self, index: int, column: int) -> Result:
        table = self._table
        row = table.sheet.rows[index]
        text = cell(row, column)
        # A row that stops short of its Ct has been cut off.
        whole = column < len(row) and not isinstance(text, ErrorCell)
        if self._empty_means_no_ct and whole and text.casefold() in ("", "nan", "n/a"):
            return with_flags(table, index, column, ("not_detected", None))
        state, value = typed_result(table.sheet, index, column)
        if value is not None:
            if not 0 <= value <= LATEST_CT:
                raise table.sheet.error(
                    index,
                    column,
                    f"{quoted(text)} is not a Ct. A spreadsheet may have changed it: "
                    "use the file as the instrument wrote it.",
                )
            state, value = ("detected", value) if value else ("not_detected", None)
        if _verdict(cell(row, self._call)) == "not_detected":
            state, value = "not_detected", None
        return with_flags(table, index, column, (state, value))


def with_flags(table: Table, index: int, column: int, result: Result) -> Result:
    """A result, in the light of the omit marks and verdicts in its row."""
    row, columns = table.sheet.rows[index], table.columns
    state, value = result

    def texts(role: str) -> list[str]:
        return [cell(row, other) for other in columns.get(role, ()) if other != column]

    if any(key(t) in _YES for t in texts("omit")) or any(key(t) in _NO for t in texts("include")):
        return "invalid", value
    flags = texts("flag") + texts("result")
    if state == "not_detected":
        # Applied Biosystems' doubts about a curve or a well's control qualify a Ct, not its absence.
        curve = [
            cell(row, c) for c in columns.get("flag", ()) if key(table.header[c]) == "ampstatus"
        ]
        flags = [text for text in flags if key(text) != "unconfirmed"]
        if any(key(text) == "inconclusive" for text in curve):
            flags.remove(curve[0])
    verdicts = {_verdict(text) for text in flags if text}
    if any(key(text) in _YES for text in texts("no_amp")):
        verdicts.add("not_detected")
    verdicts.discard(None)
    if not verdicts or state == "invalid":
        return result
    if "invalid" in verdicts:
        return "invalid", value
    if state == "blank":
        # A person gives a negative no Ct. An empty Ct with a flag is no result yet.
        given = {_verdict(text) for text in texts("result")} & verdicts
        return (given.pop() or "blank", None) if len(given) == len(verdicts) == 1 else result
    own = ("detected" if value else "not_detected") if state == "measured" else state
    return result if verdicts == {own} else ("inconclusive", value)


def _verdict(text: str) -> State | None:
    if text.casefold() in ("-", "--", "---", "n/a", "na", "nan"):
        return None  # a filler
    if text.startswith("? "):  # LightCycler 480: "? - Detector Call uncertain"
        return "inconclusive"
    # By key, for CFX's "(+) Positive".
    return _VERDICTS.get(key(text)) or word_state(text) or word_state(key(text))
