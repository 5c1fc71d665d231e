"""Read a PDF's pages with PDFium, the engine of Chrome's viewer."""

import math
import re
import threading
from contextlib import closing
from ctypes import byref, c_double, create_string_buffer
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from shared.errors import DocumentError
from shared.extraction.layout import Cell, format_page

MAX_STAMP_WORDS = 60  # a scan may carry this much text in stamps, headers and footers
MIN_SCAN_COVERAGE = 0.3
UNDECODABLE = re.compile(r"[\0-\x1f\x7f-\x9f\ud800-\uf8ff\ufffd-\uffff]")

_pdfium_lock = threading.Lock()  # PDFium is not thread-safe


def read_pdf_pages(data: bytes, max_pages: int) -> list[str | None]:
    """The text of each page, or None for one that is scanned or cannot be decoded."""
    try:
        with _pdfium_lock, closing(pdfium.PdfDocument(data)) as pdf:
            if len(pdf) > max_pages:
                raise DocumentError(f"The PDF is too large: over {max_pages:,} pages. Split it.")
            pdf.init_forms()
            return [_read_page(pdf, index) for index in range(len(pdf))]
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise DocumentError("The PDF is encrypted. Save a copy without its password.") from None
        raise DocumentError("The PDF is damaged. Download or export it again.") from None


def _read_page(pdf: Any, index: int) -> str | None:
    with closing(pdf[index]) as page:
        # Turns form values and annotations into page text, which shows when the page is reloaded.
        raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
    with closing(pdf[index]) as page:
        page.set_rotation(0)
        with closing(page.get_textpage()) as text_page:
            cells_by_angle, undecodable_count = _read_cells(text_page)
        texts = sorted(map(format_page, cells_by_angle), key=len, reverse=True)
        text = "\n".join(texts)
        if undecodable_count > max(5, len(text) / 10):
            return None
        return None if len(text.split()) < MAX_STAMP_WORDS and _is_picture(page, text) else text


def _is_picture(page: Any, text: str) -> bool:
    """Whether the page is mostly images, or has many shapes and no text, as outlined fonts give."""
    image_area = segment_count = 0
    for each in page.get_objects():
        if each.type == raw.FPDF_PAGEOBJ_PATH:
            segment_count += raw.FPDFPath_CountSegments(each)
        elif each.type == raw.FPDF_PAGEOBJ_IMAGE:
            area, container = 1.0, each
            while container:  # an image is a unit square, scaled by its own and its forms' matrices
                a, b, c, d, *_ = container.get_matrix().get()
                area, container = area * abs(a * d - b * c), container.container
            image_area += round(area)
    coverage = image_area / max(1, math.prod(page.get_size()))
    return coverage > (MIN_SCAN_COVERAGE if text else 0.02) or segment_count > 3000


def _read_cells(text_page: Any) -> tuple[list[list[Cell]], int]:
    """Runs of characters in upright coordinates, grouped by their direction on the page."""
    cells: dict[int, list[Cell]] = {}
    undecodable_count = 0
    box, x, y, font = raw.FS_RECTF(), c_double(), c_double(), create_string_buffer(128)
    # The loop runs for each character, so ctypes' argument conversions are done once.
    box_pointer, x_pointer, y_pointer = byref(box), byref(x), byref(y)
    cell, space, handle = None, "", text_page.raw
    for index in range(text_page.count_chars()):
        character = chr(min(raw.FPDFText_GetUnicode(handle, index), 0x10FFFF))
        if not character.isalnum() and raw.FPDFText_IsHyphen(handle, index) == 1:
            character = "-"
        if character.isspace():
            space = " "
            continue
        if UNDECODABLE.match(character):
            undecodable_count += 1
            continue
        undecodable_count += raw.FPDFText_HasUnicodeMapError(handle, index) == 1
        turns = round(raw.FPDFText_GetCharAngle(handle, index) / (math.pi / 2)) % 4
        raw.FPDFText_GetLooseCharBox(handle, index, box_pointer)
        raw.FPDFText_GetCharOrigin(handle, index, x_pointer, y_pointer)
        rotation = 1j**turns
        first, second = (
            complex(box.left, box.top) * rotation,
            complex(box.right, box.bottom) * rotation,
        )
        left, right = sorted((first.real, second.real))
        baseline = -(complex(x.value, y.value) * rotation).imag
        height = max(1.0, abs(first.imag - second.imag))
        if (
            cell
            and cells.get(turns, [None])[-1] is cell
            and abs(baseline - cell.baseline) < height / 2
            and -height < left - cell.right < height
        ):
            cell.text += space + character
            cell.right = max(cell.right, right)
        else:
            raw.FPDFText_GetFontInfo(handle, index, font, len(font), None)
            cell = Cell(character, left, right, baseline, height, (font.value, round(height)))
            cells.setdefault(turns, []).append(cell)
        space = ""
    return list(cells.values()), undecodable_count
