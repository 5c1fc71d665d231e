"""Check this machine the day before a workshop. It fetches the model and makes one real call."""

import subprocess
import sys
from collections.abc import Callable
from datetime import timedelta
from importlib.metadata import PackageNotFoundError, version

import psutil
lazy from jupyter_client.manager import start_new_kernel

from shared import clock
from shared.classroom.lab import select_duffel_token
from shared.duffel_tools import create_fares
from shared.errors import LabError
from shared.models import get_model_ids, get_models
from shared.models.completion import complete
from shared.models.local import resources
from shared.models.local.weights import Requirements, estimate_requirements
from shared.settings import Settings, load_settings

REINSTALL = "Delete the .venv directory, and run this check again."


def check_python() -> str:
    return sys.version.split()[0]


def check_packages() -> str:
    try:
        return ", ".join(
            f"{n} {version(n)}" for n in ("strands-agents", "jupyterlab", "ipywidgets")
        )
    except PackageNotFoundError as error:
        raise LabError(f"{error.name} is missing. {REINSTALL}") from None


def check_kernel() -> str:
    try:
        manager, client = start_new_kernel(kernel_name="python3", stderr=subprocess.DEVNULL)
    except Exception as error:
        raise LabError(f"Jupyter's kernel does not start ({error}). {REINSTALL}") from None
    try:
        reply = client.execute_interactive("import shared.classroom", output_hook=lambda _: None)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    if reply["content"]["status"] != "ok":
        raise LabError("The kernel belongs to another Python. Start with `python lab.py`.")
    return "starts, and finds the course"


def check_memory() -> str:
    settings = load_settings()
    if not (required := _estimate_local_models(settings)):
        return f"{psutil.virtual_memory().total / 1e9:.0f} GB, and no local model is in use"
    total = sum(each.memory_bytes for each in required.values())
    return resources.check_memory(" + ".join(required), total)


def check_disk() -> str:
    settings = load_settings()
    required = _estimate_local_models(settings)
    if not (total := sum(each.disk_bytes for each in required.values())):
        return "nothing more is needed"
    return resources.check_disk(" + ".join(required), total, settings.cache_directory)


def _estimate_local_models(settings: Settings) -> dict[str, Requirements]:
    model_ids = get_model_ids(settings) if settings.provider == "local" else ()
    return {each: estimate_requirements(each, settings) for each in dict.fromkeys(model_ids)}


def check_model() -> str:
    models = get_models()
    if models.provider == "replay":
        return f"{models.label}, so there is no real call to make"
    roles = {"actor": models.actor, "critic": models.critic}
    distinct = {each.get_config()["model_id"]: each for each in roles.values()}.values()
    replies = [complete(each, "Be brief.", "Say hello.") for each in distinct]
    return f"{models.label}: it answered in {sum(r.call.seconds for r in replies):.1f} s"


def check_fares() -> str:
    settings = load_settings()
    token = select_duffel_token(settings, settings.provider)
    search = create_fares(token)
    fare = search.find_cheapest_fare("JFK", "LAX", str(clock.today() + timedelta(30)), "economy")
    return f"{'Duffel sandbox' if token else 'samples'}: {fare.amount} {fare.currency}"


def main() -> int:
    checks: list[Callable[[], str]] = [
        check_python,
        check_packages,
        check_kernel,
        check_memory,
        check_disk,
        check_model,
        check_fares,
    ]
    failures = 0
    for check in checks:
        name = check.__name__.removeprefix("check_")
        try:
            print(f"ok      {name:9}{check()}", flush=True)
        except LabError as error:
            failures += 1
            print(f"FAILED  {name:9}{error}", flush=True)
        except KeyboardInterrupt:
            print("\nInterrupted. Run the check again to resume.")
            return 130
    print("Fix the failures above, and run the check again." if failures else "You are ready.")
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
