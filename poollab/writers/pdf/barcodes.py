"""Barcodes as vector shapes: Code 128 where it holds the text and fits, else a QR code."""

import re
from functools import lru_cache
from typing import NamedTuple

import zxingcpp

from poollab.writers.pdf.pages import Pages

BAR = 0.72  # points: 0.254 mm, a whole number of dots at 300 and 600 dpi
QUIET_BARS = 10
LONGEST_CODE_128 = 48  # characters; more fit on no page
_DARK = re.compile(b"\0+")


class Symbol(NamedTuple):
    """Filled rectangles on a grid of modules."""

    shapes: str
    columns: int
    rows: int

    def draw(self, pages: Pages, x: float, y: float, width: float, height: float) -> None:
        scale = f"{width / self.columns:.4f} 0 0 {height / self.rows:.4f}"
        pages.operators.append(f"q 0 g {scale} {x:.2f} {y:.2f} cm {self.shapes} f Q")


@lru_cache(maxsize=65536)
def _rectangle(span: tuple[int, int], row: int) -> str:
    return f"{span[0]} {row} {span[1] - span[0]} 1 re"


def _symbol(text: str, kind: zxingcpp.BarcodeFormat) -> Symbol:
    barcode = zxingcpp.create_barcode(text, kind)
    image = zxingcpp.write_barcode_to_image(barcode, add_quiet_zones=False)
    rows, columns = image.shape
    rows = 1 if kind == zxingcpp.BarcodeFormat.Code128 else rows
    pixels = bytes(memoryview(image))  # type: ignore[arg-type]
    shapes = [
        _rectangle(run.span(), rows - 1 - row)
        for row in range(rows)
        for run in _DARK.finditer(pixels[row * columns : (row + 1) * columns])
    ]
    return Symbol(" ".join(shapes), columns, rows)


def qr_code(text: str) -> Symbol:
    return _symbol(text, zxingcpp.BarcodeFormat.QRCode)


def code_128(text: str, room: float) -> Symbol | None:
    """None unless the text is plain ASCII and its bars, with their quiet zones, fit the room."""
    if not (text.isascii() and text.isprintable() and len(text) <= LONGEST_CODE_128):
        return None
    symbol = _symbol(text, zxingcpp.BarcodeFormat.Code128)
    return symbol if (symbol.columns + 2 * QUIET_BARS) * BAR <= room else None
