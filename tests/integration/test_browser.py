"""Every widget, driven in real JupyterLab. The model is the recording."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress

import pytest
import requests
from playwright.sync_api import expect, sync_playwright

from shared.classroom.reflection.samples import SAMPLE_DIRECTORY
from tests.docs_samples import ROOT

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not on the PATH")
OFFLINE = [
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
    "--LabApp.news_url=None",
]
KERNEL_IS_READY = """() => {
    const kernel = window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel;
    return kernel?.connectionStatus === "connected" && kernel.status === "idle";
}"""
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def lab_url(tmp_path_factory):
    directory = tmp_path_factory.mktemp("lab")
    for lesson in ROOT.glob("[0-9]*/[0-9]*.ipynb"):
        shutil.copy(lesson, directory)
    settings = directory / "settings" / "@jupyterlab" / "notebook-extension"
    settings.mkdir(parents=True)
    (settings / "tracker.jupyterlab-settings").write_text('{"windowingMode": "none"}')
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", *OFFLINE]
    command += ["--ip=127.0.0.1", f"--port={port}", "--IdentityProvider.token=dummy"]
    private = {
        "JUPYTERLAB_SETTINGS_DIR": str(directory / "settings"),
        "JUPYTERLAB_WORKSPACES_DIR": str(directory / "workspaces"),
        "JUPYTER_PREFER_ENV_PATH": "1",
    }
    with subprocess.Popen(
        [*command, "--expose-app-in-browser"], cwd=directory, env=os.environ | private
    ) as server:
        try:
            for _ in range(120):
                with suppress(requests.ConnectionError):
                    requests.get(f"http://127.0.0.1:{port}/api", timeout=30)
                    break
                time.sleep(0.5)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


@pytest.fixture
def run_all(lab_url):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(viewport={"width": 1300, "height": 1000})

        def open_and_run(name):
            page.goto(f"{lab_url}/lab/tree/{name}.ipynb?token=dummy&reset")
            page.wait_for_function(KERNEL_IS_READY, timeout=120_000)
            page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
            expect(page.locator(".jp-Notebook")).to_contain_text("What this notebook cost")
            return page

        yield open_and_run
        browser.close()


def find_widget(page, call):
    return page.locator(".jp-CodeCell", has_text=f"widgets.{call}(").locator(".jp-OutputArea").first


def set_slider(box, value):
    box.locator(".widget-readout").fill(value)
    box.locator(".widget-readout").press("Enter")


def evaluate_in_kernel(page, expression):
    script = """async expression => {
        const {kernel} = jupyterapp.shell.currentWidget.sessionContext.session;
        const reply = await kernel.requestExecute({code: "", user_expressions: {expression}}).done;
        return Number(reply.content.user_expressions.expression.data["text/plain"]);
    }"""
    return page.evaluate(script, expression)


def test_lesson_1(run_all):
    page = run_all("01-memory-guardrails")
    expect(page.get_by_text("official Jupyter news")).to_have_count(0)

    checker = find_widget(page, "show_booking_checker")
    expect(checker).to_contain_text("not 'ultra'")
    checker.get_by_label("cabin_class").fill("Business")
    expect(checker).to_contain_text(re.compile("Valid: .*cabin_class: Business"))
    checker.get_by_label("cabin_class").fill("<script>$x$</script>")
    expect(checker).to_contain_text("not '<script>$x$</script>'")
    expect(checker.locator("mjx-container, script")).to_have_count(0)

    cost = find_widget(page, "show_recall_cost")
    set_slider(cost, "50000")
    expect(cost).to_contain_text("50,000 times")

    both = find_widget(page, "show_agent_comparison")
    expect(both).not_to_contain_text("Tool call")
    both.get_by_role("button", name="Send to both").dblclick()
    expect(both).to_contain_text("Memory with guardrail")
    expect(both).to_contain_text("REJECTED")
    for index, words in enumerate(["February 30", "Boston to Denver"], 1):
        page.wait_for_timeout(1000)
        both.get_by_label("Your request").select_option(index=index)
        both.get_by_role("button", name="Send to both").click()
        expect(both.locator(".widget-output")).to_contain_text(words)
        expect(both).to_contain_text("Memory with guardrail")

    sent = "sum(call.run == 'your own requests' for call in lab.meter.calls)"
    call_counts = [evaluate_in_kernel(page, sent)]
    for press in ("click", "dblclick"):
        page.wait_for_timeout(1000)
        getattr(both.get_by_role("button", name="Send to both"), press)()
        page.wait_for_timeout(3000)
        call_counts.append(evaluate_in_kernel(page, sent))
    assert call_counts[2] - call_counts[1] == call_counts[1] - call_counts[0] > 0


def test_lesson_2(run_all, tmp_path):
    page = run_all("02-reflection-loops")

    switches = find_widget(page, "show_criteria_switches")
    switches.get_by_role("button", name="Ask the critic").click()
    expect(switches).to_contain_text("Your criteria")
    for box in switches.get_by_role("checkbox").all():
        expect(switches).to_contain_text("Your criteria")  # each subset is in the recording
        box.uncheck()
        page.wait_for_timeout(1000)
        switches.get_by_role("button", name="Ask the critic").click()
        page.wait_for_timeout(1000)
    expect(switches).to_contain_text("at least one criterion")

    stepper = page.locator(".jp-CodeCell", has_text="widgets.show_round_stepper(").locator(
        ".widget-vbox"
    )
    expect(stepper).to_contain_text("Round 1 of")
    set_slider(stepper, "2")
    expect(stepper).to_contain_text("changed from")
    stepper.get_by_label("Loop").select_option(index=1)
    expect(stepper).to_contain_text("Round 2 of")

    upload = find_widget(page, "show_contract_upload")
    lease = (SAMPLE_DIRECTORY / "lease.pdf").read_bytes()
    for name, padding, expected in [
        ("small.pdf", 0, "32400.00"),
        ("large.pdf", 13_000_000, "32400.00"),
        ("huge.pdf", 51_000_000, "over the limit of 50 MB"),
    ]:
        # A comment before the cross-reference table's offset leaves the PDF valid.
        body, _, offset = lease.rpartition(b"startxref")
        (tmp_path / name).write_bytes(body + b"%" + b"x" * padding + b"\nstartxref" + offset)
        upload.get_by_label("Contract file").set_input_files(tmp_path / name)
        page.wait_for_timeout(1000)
        expect(upload.get_by_label("Contract file")).to_be_enabled()
        upload.get_by_role("button", name="Extract").click()
        expect(upload.locator(".widget-output")).to_contain_text(name)
        expect(upload).to_contain_text(expected)
        if "." in expected:
            expect(upload.locator("mark").first).to_have_text(re.compile(r"^[\w ,.]+$"))


def run_cell(page, text, old="", new=""):
    """Runs the first code cell that holds `text`, after one edit. Returns its plain text output."""
    script = """async ([text, old, replacement]) => {
        const notebook = jupyterapp.shell.currentWidget.content;
        const index = notebook.widgets.findIndex(
            ({model}) => model.type === "code" && model.sharedModel.getSource().includes(text));
        const {sharedModel, outputs} = notebook.widgets[index].model;
        sharedModel.setSource(sharedModel.getSource().replace(old, replacement));
        notebook.activeCellIndex = index;
        notebook.deselectAll();
        await jupyterapp.commands.execute("notebook:run-cell");
        return outputs.toJSON().map(o => o.data?.["text/plain"] ?? o.text ?? o.ename).join("\\n");
    }"""
    return page.evaluate(script, [text, old, new])


def test_plausible_wrong_answers_fail_and_a_dead_widget_names_its_input(run_all):
    page = run_all("01-memory-guardrails")
    seats = "from pydantic import Field\nclass GroupBooking(FLIGHT_SCHEMA):\n"
    seats += "    seats: int = Field(5, ge=1, le=9)"
    assert "must get 1, not 5" in run_cell(page, '("seats"', "GroupBooking = None", seats)
    policy = "import re\ncheck_policy = lambda entry, said: ['cabin_class'] * ("
    policy += "entry['cabin_class'] in ('business', 'first') and not re.search(r'\\d', said))"
    assert "flight 4821" in run_cell(page, '("policy"', "check_policy = None", policy)
    loyalty = "from pydantic import create_model\nloyalty_guardrail = MemoryGuardrailHook("
    loyalty += "{'save_loyalty_number': create_model('Loyalty', airline=str, "
    loyalty += "number=(str, Field(min_length=6, max_length=12)))})"
    failures = run_cell(page, '("loyalty"', "loyalty_guardrail = None", loyalty)
    assert "ABCDEFGH" in failures
    assert "It gave: REJECTED: this tool is not available" in failures

    checker = find_widget(page, "show_booking_checker")
    checker.get_by_label("cabin_class").fill("economy")
    expect(checker).to_contain_text("Valid: ")
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    checker.get_by_label("cabin_class").fill("ultra")
    expect(checker).to_contain_text(re.compile("Valid: .*cabin_class: economy"))


def test_charts_do_not_depend_on_the_order_of_cells(run_all):
    page = run_all("02-reflection-loops")
    chart = run_cell(page, "show_cost_charts({")
    assert "Total tokens" in chart
    run_cell(page, "chosen, results, events = ")
    assert run_cell(page, "show_cost_charts({") == chart
    relabel = "lab = start("
    run_cell(page, relabel, "fares=False)", "fares=False)\nlab.actor.config['model_id'] = 'other'")
    assert run_cell(page, "show_cost_charts({") == chart
    assert "s in all, over 4 contracts" in run_cell(page, "print_loop_cost(results")

    output = run_cell(page, "refusal = ", '"feedback": "Check the total.", ', "")
    assert output.strip().endswith("output: None")
