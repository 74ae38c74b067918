"""The run record: everything needed to decode a run, and everything that has happened to it.

A run is a list of rounds, a round is a list of pools with their results, and a retest on its own is
a pool of one. The pools themselves are stored, so a record outlives changes to the planner.
"""

from typing import Literal, NamedTuple, Self

from pydantic import Field, model_validator

from poollab.model.assay import Assay
from poollab.model.base import Record
from poollab.model.lab import Lab
from poollab.model.paperwork import AuditEntry, CallName, ControlCheck, Role
from poollab.model.readout import Deviation
from poollab.model.samples import Samples

FORMAT_VERSION = 1

Outcome = Literal["positive", "negative", "invalid", "doubtful"]
CALL_LETTERS: dict[CallName, str] = {
    "positive": "+",
    "negative": "-",
    "retest": "r",
    "inconclusive": "?",
}


class Settings(Record):
    prevalence: float = Field(gt=0, lt=1)
    max_pool_size: int = Field(ge=1)
    max_splits: int = Field(ge=1)
    rounds: int = Field(ge=1)
    assay: Assay
    lab: Lab
    plate: Literal[96, 384]
    channels: Literal[1, 8]
    controls: bool
    confirm: bool
    formats: list[str]
    seed: int
    design: str
    decoder: str = "bayes"
    clear_below: float
    conflict_from: float


class Well(NamedTuple):
    plate: int
    well: str
    role: Role
    pool: int | None  # an index into the round's pools


class Results(Record):
    """A round's readout, after the assay's rules. The outer lists go by pathogen."""

    outcomes: list[list[Outcome]]  # per well of the round
    values: list[list[float | None]]
    deviations: list[Deviation]
    noted: list[Deviation]  # those of `deviations` that came by option, not from the workbook
    controls: list[ControlCheck]
    control_ct: float | None = None  # the internal control's usual Ct, for later rounds to go by
    withheld: list[str] = Field(default_factory=list)  # why; the round stays open meanwhile
    mixed_up: bool = False  # then no well of the round counts
    overridden: list[str] = Field(default_factory=list)  # suspected mix-ups that were accepted


class Round(Record):
    id: str
    pools: list[list[int]]  # indices into the samples; a design may leave a pool empty
    pool_ids: list[str]
    aliquots: list[float]  # µL from each member
    control_volume: float
    wells: list[Well]
    reasons: dict[int, str]  # why each sample is tested again
    coupling: tuple[int, int, int] | None = None  # see `model.design.Coupling`
    results: Results | None = None

    @property
    def plates(self) -> int:
        return self.wells[-1].plate

    @property
    def tests(self) -> int:
        return sum(well.pool is not None for well in self.wells)

    @property
    def released(self) -> bool:
        return self.results is not None and not self.results.withheld


class Event(Record):
    entry: AuditEntry
    round: int = 1
    calls: list[str] = Field(default_factory=list)  # per pathogen, a CALL_LETTERS per sample


class Run(Record):
    plan_id: str
    batch: str
    version: str  # of the poollab that planned it
    samples: Samples
    settings: Settings
    facts: list[tuple[str, str]]  # what `plan` printed
    rounds: list[Round] = Field(min_length=1)
    history: list[Event] = Field(min_length=1)

    @model_validator(mode="after")
    def _indices_are_in_range(self) -> Self:
        for each in self.rounds:
            if any(
                pool and not 0 <= min(pool) <= max(pool) < len(self.samples) for pool in each.pools
            ):
                raise ValueError("a pool holds an unknown sample")
        return self

    @property
    def finished(self) -> bool:
        return self.rounds[-1].released
