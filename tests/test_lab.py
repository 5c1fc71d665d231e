import subprocess
from types import SimpleNamespace

import pytest

import lab


def test_a_failed_install_ends_with_the_cause_that_pip_reported(tmp_path, monkeypatch):
    failure = SimpleNamespace(returncode=1, stderr="ERROR: No matching distribution found for x")
    monkeypatch.setattr(lab, "VENV", tmp_path)
    monkeypatch.setattr(lab.venv, "create", lambda *_, **__: None)
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: failure)
    with pytest.raises(SystemExit, match=r"No matching distribution found for x$"):
        lab.install_packages()
    assert not (tmp_path / "installed").exists()
