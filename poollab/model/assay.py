"""How the lab's test behaves, as the assay file states it."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from poollab.model.base import Record

Cycle = Annotated[float, Field(gt=0, le=60)]


class CtModel(Record):
    positive_mean: Cycle = 27.0
    positive_sd: float = Field(5.5, gt=0, le=20)
    replicate_sd: float = Field(0.3, ge=0, le=5)
    detection_limit: float = Field(38.0, ge=15, le=60)
    cutoff: Cycle | None = None
    # The lab's own past Ct values of positives; they replace the normal distribution.
    past_values: list[Cycle] = Field(default_factory=list)

    @model_validator(mode="after")
    def _enough_past_values(self) -> Self:
        if 0 < len(self.past_values) < 20:
            raise ValueError("past_values needs at least 20 Ct values")
        return self


class SignalModel(Record):
    cutoff: float
    grey_zone: tuple[float, float] | None = None
    direction: Literal["above", "below"] = "above"  # the side of the cutoff that is positive
    grid: str | None = None  # the label of the grid to read, where an export holds several

    @model_validator(mode="after")
    def _zone_holds_cutoff(self) -> Self:
        if self.grey_zone and not self.grey_zone[0] <= self.cutoff <= self.grey_zone[1]:
            raise ValueError("grey_zone must be [low, high] with the cutoff between them")
        return self


class InternalControl(Record):
    target: str
    most_delay: float = Field(3.0, gt=0)  # cycles
    expected_ct: Cycle | None = None  # else taken from the plate's own wells


class Assay(Record):
    name: str = ""
    readout: Literal["binary", "ct", "signal", "count"] = "ct"
    sensitivity: float = Field(0.99, gt=0, le=1)
    specificity: float = Field(0.995, gt=0, le=1)
    replicates: int = Field(1, ge=1, le=4)  # wells per pool
    ct: CtModel = Field(default_factory=CtModel)
    signal: SignalModel | None = None
    # Each pathogen with the targets (genes or dyes) under which the instrument reports it.
    targets: dict[str, Annotated[list[str], Field(min_length=1)]] = Field(default_factory=dict)
    internal_control: InternalControl | None = None

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if self.sensitivity + self.specificity <= 1:
            raise ValueError("sensitivity and specificity must add up to more than 1")
        if self.readout == "signal" and self.signal is None:
            raise ValueError('readout = "signal" needs a [signal] section with a cutoff')
        if self.internal_control and not self.targets:
            raise ValueError("an assay with an internal control must name its [targets] too")
        names = [name.casefold() for name in self.channels]
        if len(set(names)) < len(names):
            raise ValueError("each target belongs to one pathogen or to the internal control")
        return self

    @property
    def pathogens(self) -> dict[str, list[str]]:
        """Genes per pathogen. An assay that names none has one pathogen and gene, both ""."""
        return self.targets or {"": [""]}

    @property
    def channels(self) -> list[str]:
        """Everything that is read in each well: the genes, then the internal control."""
        genes = [gene for genes in self.pathogens.values() for gene in genes]
        return genes + ([self.internal_control.target] if self.internal_control else [])
