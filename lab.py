"""Set up the course in .venv, and then open, check, test, run or record it."""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(BIN / "python")
FIRST_LESSON = "01-memory-guardrails/01-memory-guardrails.ipynb"
JUPYTER_NEWS = "@jupyterlab/apputils-extension:announcements"
COMMANDS = {
    "open": (
        "open the lessons in JupyterLab (the default)",
        ["jupyterlab", f"--ServerApp.root_dir={ROOT}", FIRST_LESSON],
    ),
    "check": ("check this machine, and fetch the model", ["shared.classroom.setup_check"]),
    "test": (
        "run the tests, with no network, model or key",
        ["pytest", "--nbval", "--numprocesses=auto", "--maxprocesses=4", "--dist=loadscope"],
    ),
    "run": ("run both lessons without a browser", ["scripts.run_notebooks"]),
    "record": ("record a live run and refresh the outputs", ["scripts.run_notebooks", "--record"]),
    "install": ("only set up .venv", []),
}


def install_packages() -> None:
    """Does nothing, and needs no network, when the last set-up finished and still holds."""
    expected = (ROOT / "requirements.txt").read_bytes() + f"{ROOT} {sys.version}".encode()
    digest, stamp = hashlib.sha256(expected).hexdigest(), VENV / "installed"
    if stamp.exists() and stamp.read_text("ascii") == digest:
        return
    print("Installing the course into .venv. This takes about a minute, once.", flush=True)
    venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    # Compiling every module would double the time, and most are never imported.
    pip = [
        PYTHON,
        "-m",
        "pip",
        "install",
        "--no-compile",
        "--prefer-binary",
        "-r",
        "requirements.txt",
    ]
    # Progress goes to standard output. The cause of a failure is shown last, where it is seen.
    result = subprocess.run(pip, cwd=ROOT, stderr=subprocess.PIPE, text=True, errors="replace")
    if result.returncode:
        sys.exit(f"\nThe packages did not install. pip reported:\n\n{result.stderr.strip()}")
    # A first import compiles, and lists the fonts. Better here than in a cell that says nothing.
    subprocess.call(
        [PYTHON, "-c", "import shared.classroom.reflection.widgets, matplotlib.figure"], cwd=ROOT
    )
    # Otherwise a question about Jupyter's news covers the lesson's corner. This .venv only.
    page = VENV / "etc/jupyter/labconfig/page_config.json"
    page.parent.mkdir(parents=True, exist_ok=True)
    page.write_text(json.dumps({"disabledExtensions": {JUPYTER_NEWS: True}}), "ascii")
    stamp.write_text(digest, "ascii")


def main() -> int:
    if sys.version_info < (3, 15):  # noqa: UP036 (this file is what an older Python runs first)
        sys.exit(f"The course needs Python 3.15, and this is {sys.version.split()[0]}.")
    parser = argparse.ArgumentParser(description=__doc__)
    summary = "; ".join(f"{name}: {about}" for name, (about, _) in COMMANDS.items())
    parser.add_argument("command", nargs="?", default="open", choices=COMMANDS, help=summary)
    parser.add_argument("more", nargs=argparse.REMAINDER, help="passed on to that command")
    options = parser.parse_args()
    install_packages()
    if not (module := COMMANDS[options.command][1]):
        return 0
    if options.command == "open" and hasattr(os, "geteuid") and os.geteuid() == 0:
        options.more.append("--allow-root")  # in a container, root is often the only user
    # So that the kernel is this environment's, whatever other kernels the user has.
    environment = os.environ | {
        "PATH": f"{BIN}{os.pathsep}{os.environ.get('PATH', '')}",
        "JUPYTER_PREFER_ENV_PATH": "1",
    }
    with subprocess.Popen([PYTHON, "-m", *module, *options.more], cwd=ROOT, env=environment) as run:
        while True:
            try:
                return run.wait()
            except KeyboardInterrupt:
                continue  # the command receives Ctrl-C too, and shuts itself down


if __name__ == "__main__":
    sys.exit(main())
