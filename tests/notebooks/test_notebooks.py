import re

import nbformat
import pytest

from tests.docs_samples import ROOT

NOTEBOOKS = sorted(ROOT.glob("[0-9]*/*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: f"{path.parent.name[:2]}-{path.stem}")
def test_a_notebook_is_committed_from_one_live_run(path):
    notebook = nbformat.read(path, 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert not re.search(r"(?i)nbval[-_]|raises-exception", str(notebook))
    assert "widgets" not in notebook.metadata
    assert ", recorded run" not in str([cell.outputs for cell in code])
    assert max(len(cell.source.splitlines()) for cell in code) <= 25
