"""Printing, for any console. Users' text is never taken for markup."""

import json
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TextIO

PATIENCE = 1.5  # seconds before a progress bar appears


def print_facts(facts: Sequence[tuple[str, str]]) -> None:
    width = max((len(label) for label, _ in facts), default=0)
    for label, text in facts:
        print(f"  {label:{width}}  {text}")


def print_notes(label: str, notes: Sequence[str], file: TextIO | None = None) -> None:
    for note in notes:
        print(f"\n{label}: {note}", file=file)


def print_json(data: object) -> None:
    print(json.dumps(data, indent=2, ensure_ascii=False))


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """The first column to the left, the others to the right."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for first, *rest in (header, *rows):
        cells = [cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True)]
        print("  ".join([first.ljust(widths[0]), *cells]))


@contextmanager
def progress(label: str) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the share done. Only slow work on a terminal shows a bar."""
    started = time.monotonic()
    show: Callable[[float], None] | None = None
    with ExitStack() as stack:

        def advance(done: float) -> None:
            nonlocal show
            if show is None and time.monotonic() - started > PATIENCE and sys.stderr.isatty():
                show = _bar(label, stack)
            if show:
                show(done)

        yield advance


def _bar(label: str, stack: ExitStack) -> Callable[[float], None]:
    from rich.console import Console
    from rich.progress import Progress

    bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
    task = bar.add_task(label, total=1)
    return lambda done: bar.update(task, completed=done)
