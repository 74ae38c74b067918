"""Pools samples for one round of a poollab plan. Add any controls by hand afterwards.

Every step takes a fresh tip. The robot pauses when a rack or plate must be swapped, and when the
tips run out. poollab fills in the robot and the round, and appends the steps.
"""

from opentrons import protocol_api

metadata = {"protocolName": "poollab ROUND_ID"}
requirements = {"robotType": "ROBOT_TYPE", "apiLevel": "2.20"}

PIPETTES = []  # mount, pipette, tip rack, slots of the tip racks
LABWARE = []  # name, load name, slot; those that share a slot take turns in it
STEPS = []  # rack, well, plate, well, microlitres, mount


def run(protocol):
    flex = requirements["robotType"] == "Flex"
    if flex:
        protocol.load_trash_bin("A3")
    pipettes = {}
    for mount, name, tips, slots in PIPETTES:
        racks = [protocol.load_labware(tips, slot) for slot in slots]
        pipettes[mount] = protocol.load_instrument(name, mount, tip_racks=racks)
    tips_used = dict.fromkeys(pipettes, 0)

    labware, slot_of, in_slot = {}, {}, {}
    for name, kind, slot in LABWARE:
        place = protocol_api.OFF_DECK if slot in in_slot else slot
        labware[name] = protocol.load_labware(kind, place, label=name)
        slot_of[name] = slot
        in_slot.setdefault(slot, name)

    def bring(name):
        """A move without the gripper pauses the robot until the operator confirms it."""
        slot = slot_of[name]
        if in_slot[slot] != name:
            protocol.move_labware(labware[in_slot[slot]], protocol_api.OFF_DECK)
            protocol.move_labware(labware[name], slot)
            in_slot[slot] = name

    for rack, source, plate, target, volume, mount in STEPS:
        bring(rack)
        bring(plate)
        pipette = pipettes[mount]
        if tips_used[mount] == sum(len(tips.wells()) for tips in pipette.tip_racks):
            slots = ", ".join(str(tips.parent) for tips in pipette.tip_racks)
            protocol.pause(f"Put full tip racks into slots {slots}, empty the waste, and resume.")
            pipette.reset_tipracks()
            tips_used[mount] = 0
        if flex:
            pipette.configure_for_volume(volume)
        pipette.pick_up_tip()
        tips_used[mount] += 1
        pipette.aspirate(volume, labware[rack][source])
        pipette.dispense(volume, labware[plate][target])
        pipette.blow_out()
        pipette.drop_tip()
