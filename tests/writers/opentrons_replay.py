"""Runs a protocol in the real simulator, in that simulator's Python, and prints what it did."""

import json
import sys
from pathlib import Path

from opentrons import simulate

with Path(sys.argv[1]).open() as file:
    log, _ = simulate.simulate(file, Path(sys.argv[1]).name)
events = []
for entry in log:
    payload = entry["payload"]
    kind = payload["text"].split()[0]
    if kind in ("Aspirating", "Dispensing"):
        well = payload["location"].labware.as_well()
        events.append([kind, well.parent.name, well.well_name, payload["volume"]])
    else:
        events.append([kind])
Path(sys.argv[2]).write_text(json.dumps(events))
