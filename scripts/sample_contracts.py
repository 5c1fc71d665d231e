"""Typeset scripts/contracts/*.txt as lesson 2's PDFs. A line of three stars breaks the page."""

from datetime import UTC, datetime
from pathlib import Path

from fpdf import FPDF

from shared.classroom.reflection.samples import SAMPLE_DIRECTORY


def typeset_contract(text: str, target: Path) -> None:
    pdf = FPDF()
    pdf.core_fonts_encoding = "cp1252"  # it has the euro sign
    pdf.set_creation_date(datetime(2027, 1, 1, tzinfo=UTC))
    pdf.set_margins(25, 25)
    for page in text.split("\n***\n"):
        pdf.add_page()
        for paragraph in page.strip().split("\n\n"):
            pdf.set_font("Times", "B" if paragraph.isupper() else "", 12)
            pdf.multi_cell(0, 6, paragraph, align="L")
            pdf.ln(4)
    pdf.output(str(target))


if __name__ == "__main__":
    for source in sorted(Path(__file__).with_name("contracts").glob("*.txt")):
        typeset_contract(source.read_text("utf-8"), SAMPLE_DIRECTORY / f"{source.stem}.pdf")
