"""Load a PDF or a text file as text. Pages are separated by form feed characters."""

import math
from dataclasses import dataclass, field
from pathlib import Path

lazy from charset_normalizer import from_bytes

from shared.errors import DocumentError
from shared.parsing.text import normalize_typography
lazy from shared.extraction.pdf import read_pdf_pages

SUFFIXES = (".pdf", ".txt")
MAX_BYTES = 50_000_000
MAX_PAGES = 1_000
MAX_CHARACTERS = 5_000_000
PAGE_BREAK = "\f"
SPLIT_HINT = "Split it, or remove its annexes."


@dataclass(frozen=True)
class Document:
    text: str = field(repr=False)
    unread_pages: list[int] = field(default_factory=list)  # scanned or undecodable, from 1

    def get_page(self, position: int) -> int:
        return self.text.count(PAGE_BREAK, 0, position) + 1


def load_document(path: str | Path) -> Document:
    """Raises `DocumentError` if the file has no readable page or exceeds a limit."""
    path = Path(path)
    try:
        size, suffix = path.stat().st_size, path.suffix.lower()
        if suffix not in SUFFIXES:
            raise DocumentError("Only .pdf and .txt files are read. Save it as one of those.")
        if size > MAX_BYTES:
            raise DocumentError(
                f"The file is too large: over {MAX_BYTES // 10**6} MB. {SPLIT_HINT}"
            )
        data = path.read_bytes()
    except OSError as error:
        raise DocumentError(f"The file cannot be read: {error.strerror}. Check its path.") from None
    pages = read_pdf_pages(data, MAX_PAGES) if data and suffix == ".pdf" else [_decode_text(data)]
    unread_pages = [number for number, page in enumerate(pages, 1) if page is None]
    text = PAGE_BREAK.join(page or "" for page in pages)
    if not text.strip() and unread_pages:
        raise DocumentError("The PDF is scanned, or its fonts cannot be decoded. Run OCR on it.")
    if not text.strip():
        raise DocumentError("The file is empty. Save or download it again.")
    if len(text) > MAX_CHARACTERS:
        raise DocumentError(
            f"The text is too large: over {MAX_CHARACTERS:,} characters. {SPLIT_HINT}"
        )
    return Document(normalize_typography(text), unread_pages)


def _decode_text(data: bytes) -> str:
    # English and Spanish come in these. Among all code pages, a short text is often misjudged.
    matches = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=math.inf)
    # Valid UTF-8 is UTF-8. The library may rank it lower for a name in another script.
    decoded = min(matches, key=lambda each: each.encoding == "cp1252", default=None)
    if decoded is None or "\0" in str(decoded):
        raise DocumentError("The file is damaged or is not text. Save it again as UTF-8.")
    return str(decoded).replace("\r\n", "\n").replace("\r", "\n")
