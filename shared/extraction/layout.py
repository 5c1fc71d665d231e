"""Put a page's text in reading order. A form's cells are separated by tabs."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter


@dataclass
class Cell:
    """A run of text with no wide gap in it. `baseline` grows down the page."""

    text: str
    left: float
    right: float
    baseline: float
    height: float
    font: object
    header: Cell | None = None  # the label above it

    @property
    def is_label(self) -> bool:
        return bool(re.fullmatch(r"[^\d:]{2,32}:?", self.text) and re.search(r"\w\w", self.text))

    @property
    def is_numeric(self) -> bool:
        return bool(re.fullmatch(r"[\W\d]*\d[\W\d]*", self.text))


type Row = list[Cell]


def format_page(cells: list[Cell]) -> str:
    rows = _order_columns(_group_rows(cells))
    for index, row in enumerate(rows):
        for position, cell in enumerate(row):
            cell.header = _find_header(row, position, rows[max(0, index - 3) : index])
    return "\n".join(
        "\t".join(f"{c.header.text.rstrip(':')}: {c.text}" if c.header else c.text for c in row)
        for row in rows
    )


def _group_rows(cells: list[Cell]) -> list[Row]:
    rows: list[Row] = []
    for cell in sorted(cells, key=lambda cell: cell.baseline):
        is_level = rows and cell.baseline - rows[-1][-1].baseline < cell.height * 0.35
        if not is_level or cell.baseline - rows[-1][0].baseline > cell.height * 0.6:
            rows.append([])
        rows[-1].append(cell)
    return [_merge_cells(sorted(row, key=lambda cell: cell.left)) for row in rows]


def _merge_cells(row: Row) -> Row:
    """Joins the parts of a line that were drawn out of order, and drops text drawn twice."""
    merged = row[:1]
    for cell in row[1:]:
        last, gap = merged[-1], cell.left - merged[-1].right
        if gap < -cell.height / 4 and cell.text in last.text:
            continue
        is_marker = len(merged) == 1 and re.fullmatch(r"\(?\w{1,3}[.)]|[\d.]{2,7}|\W", last.text)
        if gap < cell.height * 0.6 or (is_marker and len(cell.text.split()) > 4):
            last.text += " " * (abs(gap) > cell.height * 0.1) + cell.text
            last.right = max(last.right, cell.right)
        else:
            merged.append(cell)
    return merged


def _order_columns(rows: list[Row]) -> list[Row]:
    """Where prose stands on both sides of a vertical gap, the left side is read first."""
    margin = min((row[0].left for row in rows), default=0)
    edges = Counter(round(c.left) for row in rows for c in row if c.left > margin + 100)
    for edge, _ in edges.most_common(3):
        ordered: list[Row] = []
        crossings = [any(cell.left < edge - 2 < cell.right for cell in row) for row in rows]
        for is_crossed, group in groupby(zip(crossings, rows, strict=True), itemgetter(0)):
            block = [row for _, row in group]
            left = [part for row in block if (part := [c for c in row if c.left < edge - 2])]
            right = [part for row in block if (part := [c for c in row if c.left >= edge - 2])]
            if not is_crossed and _is_prose(left) and _is_prose(right):
                block = _order_columns(left) + _order_columns(right)
            ordered += block
        if ordered != rows:
            return ordered
    return rows


def _is_prose(rows: list[Row]) -> bool:
    texts = [cell.text for row in rows for cell in row]
    words = " ".join(texts).split()
    is_wrapped = any(row[0].text[0].islower() for row in rows[1:])
    lower_case_count = sum(word.islower() for word in words)
    return is_wrapped and len(words) >= 3 * len(texts) and lower_case_count > len(words) / 2


def _find_header(row: Row, position: int, rows_above: list[Row]) -> Cell | None:
    """The label above a value that has none beside it."""
    cell = row[position]
    is_last_number = not any(each.is_numeric for each in row[position + 1 : position + 2])
    if (
        position
        and _is_value_of(row[position - 1], cell)
        and (is_last_number or not cell.is_numeric)
    ):
        return None
    for above in reversed(rows_above):
        overlaps = [min(c.right, cell.right) - max(c.left, cell.left) for c in above]
        if max(overlaps) <= 0:
            continue
        index = overlaps.index(max(overlaps))
        label, distance = above[index], cell.baseline - above[index].baseline
        if cell.is_numeric and label.is_numeric and distance < 4 * cell.height:
            return label.header  # a further row of a table
        has_value = any(_is_value_of(label, each) for each in above[index + 1 : index + 2])
        is_value = label.header or (index and _is_value_of(above[index - 1], label))
        is_form = len(above) > 1 or len(row) > 1
        offsets = cell.left - label.left, (cell.left + cell.right - label.left - label.right) / 2
        is_aligned = cell.is_numeric or min(map(abs, offsets)) < 1.5 * cell.height
        if (
            is_form
            and is_aligned
            and not (has_value or is_value)
            and 0 < distance < 2.5 * cell.height
        ):
            return label if _is_value_of(label, cell) else None
        break
    return None


def _is_value_of(label: Cell, value: Cell) -> bool:
    """Forms set their labels apart by a colon or a font, and a number is never a label."""
    if not label.is_label or label.header or ":" in re.sub(r"\d:\d", "", value.text):
        return False
    if abs(label.baseline - value.baseline) < value.height / 2:
        if value.left - label.right > 12 * value.height and not value.is_numeric:
            return False
        if label.text.endswith(":"):
            return True
    return value.is_numeric or label.font != value.font
