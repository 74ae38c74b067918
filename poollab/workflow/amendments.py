"""What `decode` may change about a run's settings. A change holds for later rounds too."""

from collections.abc import Sequence

from poollab.errors import InputError
from poollab.model.assay import Assay, InternalControl
from poollab.model.readout import Readout
from poollab.workflow.release import USUAL_CONTROLS


def with_targets(
    assay: Assay, target: str | None, control: str | None, readouts: Sequence[Readout]
) -> Assay:
    """For an assay that names no genes. A well-known internal control is checked unasked."""
    if target:
        if len(assay.channels) - bool(assay.internal_control) > 1:
            raise InputError("The assay names its own targets. Leave out --target.")
        names = {reading.target for readout in readouts for reading in readout.readings}
        others = sorted(name for name in names if name and name.casefold() != target.casefold())
        usual = [name for name in others if USUAL_CONTROLS.fullmatch(name)]
        if USUAL_CONTROLS.fullmatch(target) and len(usual) < len(others):
            raise InputError(
                f'"{target}" is usually an internal control. Name the pathogen in --target, or '
                "give an assay file that lists it under [targets]."
            )
        if not (control or assay.internal_control) and len(usual) > 1:
            raise InputError(
                f"Which of {', '.join(usual)} is the internal control? Name it with "
                "--internal-control."
            )
        control = control or (usual[0] if usual and not assay.internal_control else None)
        assay = assay.model_copy(update={"targets": {target: [target]}})
    if control:
        if not assay.targets:
            raise InputError("--internal-control needs the pathogen's name too: --target NAME.")
        earlier = assay.internal_control or InternalControl(target=control)
        named = earlier.model_copy(update={"target": control})
        assay = assay.model_copy(update={"internal_control": named})
    if len({name.casefold() for name in assay.channels}) < len(assay.channels):
        raise InputError("One target cannot be both the pathogen and the internal control.")
    return assay


def check_change(old: Assay, new: Assay, number: int) -> None:
    if new.replicates != old.replicates:
        raise InputError(
            f"The run was pipetted with replicates = {old.replicates}. Keep that in the assay."
        )
    single = len(new.pathogens) == len(old.pathogens) == 1
    same_pathogens = single or list(new.pathogens) == list(old.pathogens)
    if number > 1 and not (same_pathogens and new.readout == old.readout):
        raise InputError(
            "Earlier rounds were read with another kind of assay. Keep its readout and pathogens."
        )
