"""Installed outside the checkout, the package runs a copied notebook and the command."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest

from tests.docs_samples import ROOT


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_installed_elsewhere(route, tmp_path):
    home = tmp_path / "mis cuadernos ñ"
    venv.create(home / "env")
    python = home / "env" / "bin" / "python"
    # The libraries come from this environment. Its link to the checkout is not followed.
    (packages,) = (home / "env").glob("lib/python*/site-packages")
    # By a plain name, as Python in an ASCII locale cannot follow a .pth line with accents.
    (tmp_path / "libraries").symlink_to(sysconfig.get_path("purelib"))
    (packages / "libraries.pth").write_text(str(tmp_path / "libraries"))
    pip = [sys.executable, "-m", "pip"]
    source = f"git+{ROOT.as_uri()}"
    if route == "wheel":
        subprocess.run([*pip, "wheel", "-q", "--no-deps", "-w", tmp_path, ROOT], check=True)
        (source,) = tmp_path.glob("*.whl")
    subprocess.run([*pip, "install", "-q", "--no-deps", "--target", packages, source], check=True)

    def run_python(*arguments):
        legacy = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
        environment = os.environ | {"LAB_CACHE": str(tmp_path)} | (legacy if route == "git" else {})
        return subprocess.check_output([python, *arguments], cwd=home, env=environment)

    assert b"site-packages" in run_python("-c", "import shared; print(ascii(shared.__file__))")
    for lesson in ROOT.glob("[0-9]*/[0-9]*.ipynb"):
        shutil.copy(lesson, home)
    sanitise = ROOT / "tests" / "notebooks" / "sanitize.cfg"
    assert b"passed" in run_python(
        "-m",
        "pytest",
        "--nbval",
        "--nbval-current-env",
        "--nbval-sanitize-with",
        sanitise,
        "--ignore",
        "env",
    )
    # The same schema as in lesson 2, so that its requests are in the recording.
    (home / "schemas.py").write_text(
        "from decimal import Decimal\nfrom pydantic import BaseModel, Field\n"
        "class Deposit(BaseModel):\n"
        "    deposit: Decimal | None = Field(description='The deposit that the lessee pays')\n"
    )
    result = json.loads(
        run_python(
            "-m",
            "shared.extract",
            "--schema=schemas.py:Deposit",
            "env/" + str(next(packages.rglob("lease.pdf")).relative_to(home / "env")),
        )
    )
    assert result["fields"]["deposit"]["value"] == "3000.00"
