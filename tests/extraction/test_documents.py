import json
from pathlib import Path

import pytest
from fpdf import FPDF
from PIL import Image

from shared import load_document
from shared.errors import DocumentError

REFERENCE_PDFS = Path(__file__).parents[3] / "shared" / "data" / "pdfs"


def create_page(pdf=None):
    pdf = pdf or FPDF(unit="pt")
    pdf.add_page()
    pdf.set_font("helvetica", size=10)
    return pdf


def load_pdf(pdf, directory):
    pdf.output(directory / "a.pdf")
    return load_document(directory / "a.pdf")


@pytest.mark.skipif(not REFERENCE_PDFS.is_dir(), reason="the reference PDFs are not available")
def test_the_reference_pdfs():
    for case in map(
        json.loads, (REFERENCE_PDFS / "expected.jsonl").read_text("utf-8").splitlines()
    ):
        document = load_document(REFERENCE_PDFS / case["file"])
        assert case["contains"] in " ".join(document.text.split()), case["file"]
        assert document.unread_pages == case["unread_pages"], case["file"]


@pytest.mark.parametrize("angle", [0, 90, 180, 270])
def test_rotated_lines_keep_their_order(angle, tmp_path):
    pdf = create_page()
    with pdf.rotation(angle, 300, 400):
        pdf.text(200, 400, "The total fee")
        pdf.text(200, 414, "is $60,000.")
    assert load_pdf(pdf, tmp_path).text == "The total fee\nis $60,000."


def test_two_columns_are_read_one_after_the_other(tmp_path):
    left, right = (
        ["The client shall pay a", "fee of ten dollars."],
        ["Late work is not", "paid for at all."],
    )
    pdf = create_page()
    for index, (first, second) in enumerate(zip(left, right, strict=True)):
        pdf.text(50, 100 + 14 * index, first)
        pdf.text(320, 100 + 14 * index, second)
    assert load_pdf(pdf, tmp_path).text.splitlines() == left + right


def test_text_that_is_drawn_twice_is_read_once(tmp_path):
    pdf = create_page()
    for offset in (0, 0.4):
        pdf.text(50 + offset, 100, "The fee is $48,500.")
    assert load_pdf(pdf, tmp_path).text == "The fee is $48,500."


def test_a_value_is_paired_with_the_label_beside_or_above_it(tmp_path):
    pdf = create_page()
    for y, cells in {
        100: ["Gross", "Net"],
        112: ["$45.00", "$38.25"],
        160: ["Deposit", "$5.00"],
    }.items():
        for x, text in zip((50, 150), cells, strict=True):
            pdf.text(x, y, text)
    assert load_pdf(pdf, tmp_path).text.splitlines()[1:] == [
        "Gross: $45.00\tNet: $38.25",
        "Deposit\t$5.00",
    ]


def test_a_scan_under_a_stamp_is_unread_and_alone_is_an_error(tmp_path):
    def add_scan(pdf):
        pdf.image(Image.new("L", (20, 28)), x=0, y=0, w=590)
        pdf.text(50, 20, "Received on 3 May 2026 by the records office, page 2 of 2")
        return pdf

    with pytest.raises(DocumentError, match="scanned"):
        load_pdf(add_scan(create_page()), tmp_path)
    pdf = create_page()
    pdf.text(50, 100, "The fee is $5.")
    document = load_pdf(create_page(add_scan(create_page(pdf))), tmp_path)
    assert (document.text, document.unread_pages) == ("The fee is $5.\f\f", [2])


@pytest.mark.parametrize("name", ["茶良傣泊", "Релу Бедеги", "많을녁 잭덱", "Mië Düné"])
def test_utf_8_with_one_name_in_another_script_is_not_read_as_a_code_page(tmp_path, name):
    text = f"The Lessee shall pay the rent. {name} " + "Notice is given in writing. " * 40
    (tmp_path / "a.txt").write_text(text, "utf-8")
    assert load_document(tmp_path / "a.txt").text == text
