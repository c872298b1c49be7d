"""`labbook lab` in a browser: its terminal has the command, and an error leaves no earlier data as new."""

import json
import os
import subprocess
import sys
import time

import nbformat
import pytest

from labbook.pages.catalogue import named
from samples import CHROMIUM

pytestmark = pytest.mark.browser

NOTEBOOK = nbformat.read(named("pr13496"), as_version=4)
TAGS = [set(cell.metadata.get("tags", [])) for cell in NOTEBOOK.cells]
PARAMETERS = TAGS.index({"parameters"})
DATA_CELLS = [place for place, tags in enumerate(TAGS) if tags in ({"data"}, {"derived"})]
PANEL = "window.jupyterapp.shell.currentWidget"
CELLS = f"{PANEL}.content.widgets"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Start JupyterLab on localhost with settings of its own, and yield the notebook's address."""
    folder = tmp_path_factory.mktemp("lab")
    nbformat.write(NOTEBOOK, folder / "study.ipynb")
    places = ["JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]
    environment = os.environ | {name: str(folder / name) for name in places}
    environment |= {"PATH": os.defpath, "SHELL": "/bin/sh"}  # as under make, with no environment active
    settings = {
        "ServerApp": {"allow_root": True, "ip": "127.0.0.1", "port": 0},
        "LabApp": {
            "open_browser": False,
            "expose_app_in_browser": True,
            "news_url": None,
            "extension_manager": "readonly",
            "check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
        },
    }
    (folder / "JUPYTER_CONFIG_DIR").mkdir()
    (folder / "JUPYTER_CONFIG_DIR" / "jupyter_lab_config.json").write_text(json.dumps(settings))
    with subprocess.Popen([sys.executable, "-m", "labbook", "lab", folder], env=environment) as process:
        try:
            about = wait_for_server(folder / "JUPYTER_RUNTIME_DIR")
            yield f"{about['url']}lab/tree/study.ipynb?reset&token={about['token']}"
        finally:
            process.terminate()


def wait_for_server(runtime):
    for _ in range(600):
        if any(runtime.glob("jpserver-*-open.html")):  # it is written after the JSON file
            return json.loads(next(runtime.glob("jpserver-*.json")).read_text())
        time.sleep(0.1)
    pytest.fail("JupyterLab did not start within a minute.")


@pytest.fixture(scope="module")
def open_tab(server):
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=CHROMIUM).new_page()
        tab.set_default_timeout(180_000)
        tab.goto(server)
        kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
        tab.wait_for_function(f"{kernel}?.status === 'idle' && {PANEL}.sessionContext.isReady")
        yield tab


@pytest.fixture
def tab(open_tab):
    """The notebook after a good run on the posted results."""
    set_paths(open_tab, '""')
    run_all(open_tab)
    assert errors(open_tab) == []
    assert cells_showing_data(open_tab) == DATA_CELLS
    return open_tab


def set_paths(tab, text):
    source = NOTEBOOK.cells[PARAMETERS].source.replace("live = True", "live = False")
    source = source.replace('before = ""', f"before = {text}").replace('after = ""', f"after = {text}")
    tab.evaluate(f"source => {CELLS}[{PARAMETERS}].model.sharedModel.setSource(source)", source)


def wait_for_kernel(tab):
    """Wait until the kernel has answered all that it was sent, and no cell is marked as running."""
    tab.evaluate(f"{PANEL}.sessionContext.session.kernel.requestKernelInfo().then(() => null)")
    tab.wait_for_function(f"{CELLS}.every(cell => cell.model.executionState !== 'running')")


def run_all(tab):
    tab.evaluate("window.jupyterapp.commands.execute('notebook:run-all-cells').then(() => null)")
    wait_for_kernel(tab)


def press_shift_enter(tab, first, last):
    """Run these cells one by one. An error cancels the waiting cells, so each has to finish first."""
    tab.evaluate(f"{PANEL}.content.activeCellIndex = {first}; {PANEL}.content.activate()")
    for place in range(first, last + 1):
        tab.wait_for_function(f"{CELLS}[{place}].node.contains(document.activeElement)")
        tab.keyboard.press("Shift+Enter")
        tab.wait_for_function(f"{PANEL}.content.activeCellIndex === {place + 1}")
        wait_for_kernel(tab)


def outputs(tab):
    return tab.evaluate(f"{CELLS}.map(cell => cell.model.toJSON().outputs ?? [])")


def errors(tab):
    return [output["ename"] for cell in outputs(tab) for output in cell if output["output_type"] == "error"]


def cells_showing_data(tab):
    shown = outputs(tab)
    return [place for place in DATA_CELLS if any("data" in output for output in shown[place])]


def test_a_terminal_finds_the_command(open_tab):
    ask = """async () => {
        const terminal = await window.jupyterapp.serviceManager.terminals.startNew();
        let printed = '';
        const done = new Promise(resolve => terminal.messageReceived.connect((_, message) => {
            printed += message.content?.join('') ?? '';
            if (/status \\d+\\s/.test(printed)) resolve(printed);
        }));
        terminal.send({type: 'stdin', content: ['command -v labbook; echo status $?\\r']});
        return done;
    }"""
    assert "status 0" in open_tab.evaluate(ask)


def test_run_all_with_a_path_that_lacks_its_quotes(tab):
    set_paths(tab, "/results/mine.txt")
    run_all(tab)
    assert errors(tab)[0] == "SyntaxError"
    assert cells_showing_data(tab) == []

    # Whether Run All goes on after an error depends on timing, so go on by hand too.
    press_shift_enter(tab, PARAMETERS + 1, DATA_CELLS[-1])
    assert "NameError" in errors(tab)
    assert cells_showing_data(tab) == []


def test_shift_enter_with_a_wrong_file(tab):
    set_paths(tab, '"no-such-file.txt"')
    press_shift_enter(tab, PARAMETERS, PARAMETERS)
    press_shift_enter(tab, DATA_CELLS[0], DATA_CELLS[0])
    assert "Run All Cells" in str(outputs(tab)[DATA_CELLS[0]])

    press_shift_enter(tab, PARAMETERS, DATA_CELLS[-1])
    assert errors(tab)[:2] == ["InputError", "NameError"]
    assert cells_showing_data(tab) == []
