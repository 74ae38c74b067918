"""The samples of a run, as columns."""

from typing import Self

from pydantic import model_validator

from poollab.model.base import Record

MOST_SAMPLES = 200_000
LONGEST_ID = 200


class Samples(Record):
    """Every column has an entry per sample. An optional column is None if the list lacks it."""

    ids: list[str]
    racks: list[str]
    wells: list[str]  # `A1`, or a number from 1 in racks that count their positions
    risks: list[float | None] | None = None
    groups: list[str] | None = None
    volumes: list[float | None] | None = None  # µL

    @model_validator(mode="after")
    def _columns_match(self) -> Self:
        columns = self.racks, self.wells, self.risks, self.groups, self.volumes
        if any(column is not None and len(column) != len(self.ids) for column in columns):
            raise ValueError("the columns differ in length")
        return self

    def __len__(self) -> int:
        return len(self.ids)
