"""`decode`: from a round's readout to calls, a report, and the worksheets of the next round."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from poollab import writers
from poollab.decoders import check_decoder
from poollab.errors import InputError
from poollab.model.assay import Assay
from poollab.model.paperwork import Call, Report
from poollab.model.readout import Deviation, Readout
from poollab.model.run import CALL_LETTERS, Event, Run
from poollab.readers.readout import read_readout
from poollab.readers.settings import read_assay
from poollab.workflow import folder, record, sheets
from poollab.workflow.calling import weigh
from poollab.workflow.history import Status, audit_entry, status_of
from poollab.workflow.intake import take_in
from poollab.workflow.locating import Location, locate, round_of
from poollab.workflow.report import cutoff_fact, report_of


@dataclass(frozen=True)
class Decoded:
    folder: Path
    round: int
    changed: bool  # False if the round already had these results
    calls: list[Call]
    status: Status  # its `withheld` says why quality control holds results back, if it does
    facts: list[tuple[str, str]]
    notices: list[str]


@dataclass(frozen=True)
class _Request:
    readouts: list[Readout]
    decoder: str | None
    accept_layout: bool
    plates: Sequence[int] | None
    assay: Assay | None
    target: str | None
    deviations: Sequence[Deviation]
    forget_deviations: bool
    operator: str


def decode(
    readouts: str | Path | Sequence[str | Path],
    plan: str | Path | None = None,
    *,
    decoder: str | None = None,
    accept_layout: bool = False,
    plates: Sequence[int] | None = None,
    assay: str | Path | Assay | None = None,
    target: str | None = None,
    deviations: Sequence[Deviation] = (),
    forget_deviations: bool = False,
    operator: str = "",
) -> Decoded:
    """Decode the readout of a round (a file, or one per plate), and update the run folder.

    The keywords are the options of `poollab decode`. Bad input raises `InputError`.
    """
    paths = [Path(readouts)] if isinstance(readouts, str | Path) else list(map(Path, readouts))
    if not paths:
        raise InputError("Name at least one results file.")
    if decoder:
        check_decoder(decoder)
    if assay is not None and not isinstance(assay, Assay):
        assay = read_assay(assay)
    files, location = _read(paths, Path(plan) if plan else None, assay)
    request = _Request(
        files,
        decoder,
        accept_layout,
        plates,
        assay,
        target,
        deviations,
        forget_deviations,
        operator,
    )
    if location.carried and not location.home.exists():
        return _advance(location.carried, location, request, is_new=True)
    with folder.locked(location.home):
        return _advance(folder.load(location.home), location, request, is_new=False)


def _read(
    paths: list[Path], plan: Path | None, assay: Assay | None
) -> tuple[list[Readout], Location]:
    def read(chosen: Assay | None) -> list[Readout]:
        return [
            read_readout(path, chosen.signal.grid if chosen and chosen.signal else None)
            for path in paths
        ]

    try:
        files = read(assay)
    except InputError as unread:
        # The run's assay may say which of several grids to read.
        try:
            stored = folder.settled(locate(paths, [], plan).home).settings.assay
        except InputError:
            raise unread from None
        if assay or not (stored.signal and stored.signal.grid):
            raise
        return (files := read(stored)), locate(paths, files, plan)
    location = locate(paths, files, plan)
    if assay is None and any(each.source == "signal" for each in files) and location.home.exists():
        files = read(folder.settled(location.home).settings.assay)
    return files, location


def _advance(before: Run, location: Location, request: _Request, is_new: bool) -> Decoded:
    home, files = location.home, request.readouts
    number = round_of(before, location, next((f for f in files if f.record), files[0]).name)
    run = _with_settings(before, number, request)
    current, earlier = run.rounds[number - 1], run.rounds[number - 1].results
    noted = [] if request.forget_deviations or not earlier else earlier.noted
    book = _workbook(files, home / folder.round_name(number) / "results.xlsx")
    results = take_in(
        run,
        number,
        files,
        request.plates,
        book.deviations if book else [],
        [*noted, *request.deviations],
        request.accept_layout,
    )
    if (
        earlier
        and earlier.overridden
        and (earlier.outcomes, earlier.values) == (results.outcomes, results.values)
    ):
        kept = {"withheld", "mixed_up", "overridden"}  # an override holds for the same readout
        results = results.model_copy(update=earlier.model_dump(include=kept))
    if results == earlier and run.settings == before.settings:
        latest = sum(each.results is not None for each in run.rounds)
        return _decoded(run, home, number, report_of(run, weigh(run, latest)), [], changed=False)
    if any(each.results for each in run.rounds[number:]):
        raise InputError(
            f"Round {number} of {home} can no longer be changed: round {number + 1} has results, "
            f"and rests on it. If this is a later readout, give its round to --plan."
        )

    planned = run.rounds[number:]
    run.rounds = [*run.rounds[: number - 1], current.model_copy(update={"results": results})]
    verdict = weigh(run, number)
    if verdict.following:
        run.rounds.append(verdict.following)
    action = f"decoded round {number}" + " again" * bool(earlier) + f" with {run.settings.decoder}"
    action += "; results withheld" * bool(results.withheld) + "; layout accepted" * bool(
        results.overridden
    )
    action += "; assay changed" * (run.settings.assay != before.settings.assay)
    entry = audit_entry(
        action,
        request.operator or (book.operator if book else ""),
        [(each.name, each.sha256) for each in files],
    )
    letters = ["".join(CALL_LETTERS[call.call] for call in calls) for calls in verdict.calls]
    run.history = [*run.history, Event(entry=entry, calls=letters)]

    notices, formats = [], run.settings.formats
    # The same pools again keep their folder, which may be on the bench by now.
    replanned = [each.id for each in planned] != [each.id for each in run.rounds[number:]]
    replanned |= run.settings.assay.channels != before.settings.assay.channels
    with (folder.creating if is_new else folder.updating)(home) as staging:
        for past in range(1, number + 1) if is_new else ():
            sheets.write_round(run, sheets.worksheet(run, past), staging, ["csv"])
        if replanned and verdict.following:
            notices = sheets.write_round(run, sheets.worksheet(run, number + 1), staging, formats)
        elif replanned and planned:
            (staging / (folder.round_name(number + 1) + folder.RETIRE)).touch()
        writers.write_report(report := report_of(run, verdict), staging, formats)
        (staging / folder.RECORD).write_bytes(record.dump(run))
    if replanned and planned:
        notices.append(
            f"The earlier round {number + 1} no longer applies; its files are in "
            f"{folder.SUPERSEDED}. Discard any printout of it."
        )
    return _decoded(run, home, number, report, notices, changed=True)


def _decoded(
    run: Run, home: Path, number: int, report: Report, notices: list[str], changed: bool
) -> Decoded:
    return Decoded(
        home,
        number,
        changed,
        report.calls,
        status_of(run, home),
        cutoff_fact(run),
        report.notices + notices,
    )


def _workbook(files: list[Readout], own: Path) -> Readout | None:
    """Deviations that were noted in the round's workbook count for an instrument's export too."""
    given = next((each for each in files if each.record), None)
    return given or (read_readout(own) if own.is_file() else None)


def _with_settings(run: Run, number: int, request: _Request) -> Run:
    """A copy of the run. A decoder, assay or target that is given holds for later rounds too."""
    old = run.settings.assay
    assay = request.assay or old
    if request.target:
        if len(assay.pathogens) > 1:
            raise InputError("The assay names its own targets. Leave out --target.")
        assay = assay.model_copy(update={"targets": {request.target: [request.target]}})
        if len({name.casefold() for name in assay.channels}) < len(assay.channels):
            raise InputError(
                f'"{request.target}" is the internal control. Name the pathogen in --target.'
            )
    if assay.replicates != old.replicates:
        raise InputError(
            f"The run was pipetted with replicates = {old.replicates}. Keep that in the assay."
        )
    same_pathogens = (
        list(assay.pathogens) == list(old.pathogens)
        or len(assay.pathogens) == len(old.pathogens) == 1
    )
    if number > 1 and not (same_pathogens and assay.readout == old.readout):
        raise InputError(
            "Earlier rounds were read with another kind of assay. Keep its readout and pathogens."
        )
    changes = {"assay": assay, "decoder": request.decoder or run.settings.decoder}
    return run.model_copy(update={"settings": run.settings.model_copy(update=changes)})
