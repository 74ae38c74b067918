"""Match the readings of some files to the wells of a round. Where that is unclear, ask."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from pathlib import Path

from poollab.errors import InputError
from poollab.model.plates import PLATES
from poollab.model.readout import Reading, Readout
from poollab.model.run import Run
from poollab.workflow.sheets import CONTROL_IDS, pool_id

Place = tuple[int, str]
_OUR_POOL_ID = re.compile(r"(R\d+-)?P\d{2,}", re.IGNORECASE)
_PLATE_LABEL = re.compile(r"(?:plate|platte|plaque|placa|p)?[\s_#-]*0*(\d{1,6})", re.IGNORECASE)
_PLATE_IN_NAME = re.compile(r"(?<![a-z])plate[\s_#-]*0*(\d{1,4})(?!\d)", re.IGNORECASE)


@dataclass
class Matched:
    """Each reading's `where` starts with its file's name."""

    readings: dict[Place, list[tuple[Readout, Reading]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    strangers: list[tuple[Place, Reading]] = field(default_factory=list)  # typed, but not planned
    misnamed: list[str] = field(default_factory=list)


class Matcher:
    def __init__(self, run: Run, number: int) -> None:
        self.run, self.number, self.current = run, number, run.rounds[number - 1]
        self.names = {(w.plate, w.well): pool_id(self.current, w) for w in self.current.wells}
        self.places: dict[str, list[Place]] = defaultdict(list)
        for place, name in self.names.items():
            self.places[name.casefold()].append(place)
        self.all_wells = set(PLATES[run.settings.plate].wells())

    @cached_property
    def wells_of(self) -> dict[str, set[Place]]:
        """By sample ID, for an export that names a retest after its sample."""
        found: dict[str, set[Place]] = {id_: set() for id_ in self.run.samples.ids}
        for well in self.current.wells:
            for sample in () if well.pool is None else self.current.pools[well.pool]:
                found[self.run.samples.ids[sample]].add((well.plate, well.well))
        return found

    def match(self, readouts: Sequence[Readout], plates: Sequence[int] | None) -> Matched:
        if plates and len(plates) != len(readouts):
            raise InputError(
                f"--plates needs one plate number for each of the {len(readouts)} files."
            )
        matched = Matched()
        for readout, given in zip_longest(readouts, plates or []):
            by_label: dict[str, list[Reading]] = defaultdict(list)
            for reading in readout.readings:
                by_label[reading.plate].append(
                    reading._replace(where=f"{readout.name}, {reading.where}")
                )
            for label, readings in by_label.items():
                self._add_pools(readout, [each for each in readings if not each.well], matched)
                if wells := [each for each in readings if each.well]:
                    plate = self._plate(readout, label, wells, given, len(by_label))
                    self._add_wells(readout, wells, plate, matched)
        return matched

    def _plate(
        self, readout: Readout, label: str, readings: list[Reading], given: int | None, labels: int
    ) -> int:
        count = self.current.plates
        numbered = _PLATE_LABEL.fullmatch(label.strip())
        named = {
            places[0][0]
            for reading in readings
            for places in [self.places.get((reading.pool or reading.sample).casefold())]
            if places and len({plate for plate, _ in places}) == 1
        }
        in_name = _PLATE_IN_NAME.search(Path(readout.name).stem)
        if given is not None and labels == 1:
            plate = given
        # A plate reader calls the only plate of each file "Plate 1".
        elif numbered and (readout.source == "typed" or labels > 1):
            plate = int(numbered[1])
        elif count == 1 and labels == 1:
            plate = 1
        elif len(named) == 1:
            plate = named.pop()
        elif in_name and labels == 1:
            plate = int(in_name[1])
        elif labels > 1:
            raise InputError(
                f'{readings[0].where}: which plate is "{label}"? Number the plates from 1, as the '
                "worksheet does."
            )
        else:
            raise InputError(
                f"{readout.name}: which of the {count} plates of round {self.number} is this? Give "
                "the plate of each file in order, as in --plates 1,2, or name it like plate-2.csv."
            )
        if not 1 <= plate <= count:
            raise InputError(
                f"{readings[0].where}: round {self.number} has no plate {plate}. Is this the "
                "readout of another run or round? Check --plan."
            )
        return plate

    def _add_wells(
        self, readout: Readout, readings: list[Reading], plate: int, matched: Matched
    ) -> None:
        in_order = [well for number, well in self.names if number == plate]
        whole_plate = {reading.well for reading in readings} >= self.all_wells
        for reading in readings:
            well = reading.well
            if well.isdigit():  # a rotor's tubes, in the order of the worksheet
                if not 1 <= int(well) <= len(in_order):
                    if reading.state in ("detected", "measured"):
                        matched.strangers.append(((plate, f"tube {well}"), reading))
                    continue
                well = in_order[int(well) - 1]
            elif well not in self.all_wells:
                raise InputError(
                    f"{reading.where}: {well} is not a well of this run's "
                    f"{self.run.settings.plate}-well plates. Check the well, and --plan."
                )
            place = plate, well
            matched.readings[place].append((readout, reading))
            typed = readout.source == "typed"
            if place not in self.names and typed and not whole_plate and reading.state != "blank":
                matched.strangers.append((place, reading))
            if reading.pool and place in self.names and place not in self._pool(reading):
                raise InputError(
                    f"{reading.where}: the plan has {self.names[place]} in {well}, not "
                    f"{reading.pool}. Were the rows sorted apart, or is this another run's table?"
                )
            self._check_name(reading, place, matched)

    def _check_name(self, reading: Reading, place: Place, matched: Matched) -> None:
        """Names that mean nothing to this run, such as "Sample 7", are passed over."""
        name = reading.sample.strip().removeprefix("'")
        counter = name.isdigit() and len(name) < 4  # instruments number unnamed wells
        if not name or counter or place in self.places.get(name.casefold(), []):
            return
        if name in self.wells_of and place in self.wells_of[name]:
            return
        if name.casefold() in self.places or name in self.wells_of:
            matched.misnamed.append(
                f'{reading.where} names {place[1]} "{name}", where the plan has '
                f"{self.names.get(place, 'nothing')}"
            )
        elif _OUR_POOL_ID.fullmatch(name):
            raise InputError(
                f'{reading.where}: "{name}" is not a pool of round {self.number}. Is this the '
                "export of another run or round? Check --plan."
            )

    def _add_pools(self, readout: Readout, readings: list[Reading], matched: Matched) -> None:
        seen: dict[tuple[str, str], int] = defaultdict(int)
        for reading in readings:
            places = self._pool(reading)
            if numbered := _PLATE_LABEL.fullmatch(reading.plate.strip()):
                places = [place for place in places if place[0] == int(numbered[1])] or places
            # Rows with one ID are its replicates, or the controls of one plate after the other.
            key = str(places), reading.target
            matched.readings[places[seen[key] % len(places)]].append((readout, reading))
            seen[key] += 1

    def _pool(self, reading: Reading) -> list[Place]:
        name = re.sub(r"[\s_-]+", " ", text := reading.pool.strip().casefold())
        name = {"positive control": "pc", "negative control": "nc", "ntc": "nc"}.get(name, text)
        if name not in self.places and (number := re.fullmatch(r"(?:pool|p)?\s*(\d{1,9})", name)):
            last = self.current.pool_ids[-1] or max(self.current.pool_ids)
            if _OUR_POOL_ID.fullmatch(last) and (self.number == 1 or name.isdigit()):
                prefix, digits = last.casefold().rsplit("p", 1)
                name = f"{prefix}p{int(number[1]):0{len(digits)}d}"
        if name not in self.places:
            raise InputError(
                f'{reading.where}: "{reading.pool}" is not a pool of round {self.number}. Use the '
                "IDs of its wells.csv, and check --plan."
            )
        return self.places[name]

    def refuse_gaps(self, matched: Matched, missing: Collection[Place]) -> None:
        for (plate, well), reading in matched.strangers[:1]:
            raise InputError(
                f"{reading.where}: round {self.number} does not use {well} of plate {plate}. Check "
                "the well, and that this is the readout of this run and round."
            )
        for plate in sorted({plate for plate, _ in missing}):
            if not any(number == plate for number, _ in matched.readings):
                raise InputError(
                    f"There are no results for plate {plate} of round {self.number}. Give the "
                    f"files of all {self.current.plates} plates in one command."
                )
        for place in list(missing)[:1]:
            blank = [reading.where for _, reading in matched.readings.get(place, [])]
            files = {readout.name for each in matched.readings.values() for readout, _ in each}
            more = f", nor for {len(missing) - 1} more" if len(missing) > 1 else ""
            controls = all(self.names[each] in CONTROL_IDS.values() for each in missing)
            hint = " For plates without controls, plan with --no-controls." * controls
            raise InputError(
                f"{blank[0] if blank else ', '.join(sorted(files))}: there is no result for "
                f"{place[1]} of plate {place[0]} ({self.names[place]}){more}. A blank is never a "
                f'negative: fill it in, or write "invalid" if the well was lost.{hint}'
            )
