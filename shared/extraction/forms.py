"""Find a form's label and value pairs in the tab-separated rows that `layout` writes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from shared.parsing.text import Span

LABEL = re.compile(r"[^\t\n\d:]{2,32}")
INLINE_LABEL = re.compile(rf"(?:{LABEL.pattern}: )+|[^\t\n\d:]{{2,32}} (?=\d+/\d)")


@dataclass(frozen=True)
class Pair(Span):
    label: str


def find_pairs(text: str) -> Iterator[Pair]:
    """In the order of the text. Pairs overlap where a cell may be either a label or a value."""
    for row in re.finditer(r"[^\n\f]+", text):
        if "\t" not in row[0]:
            continue
        cells = list(re.compile(r"[^\t]+").finditer(text, *row.span()))
        for index, cell in enumerate(cells):
            label = cell[0].removesuffix(":")
            if inline := INLINE_LABEL.match(cell[0]):
                yield Pair(*cell.span(), inline[0])
            elif LABEL.fullmatch(label):
                is_header = text.find(f"{label}: ", row.end(), row.end() + 300) >= 0
                # In "Client | Name: | Ada", the value follows a second label.
                values = [each for each in cells[index + 1 : index + 3] if each[0][-1] != ":"]
                if values and not is_header:
                    yield Pair(cell.start(), values[0].end(), label)
