"""The manual's page, the notebook and the command, from the installed wheel."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat

import wayside

ROOT = Path(__file__).parents[2]
COMMAND = Path(sys.executable).with_name("wayside")


def test_the_package_is_the_installed_one():
    assert ROOT not in Path(wayside.__file__).parents


def test_the_examples_of_the_manual_and_the_docstring(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```pycon\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    examples = doctest.DocTestParser().get_doctest("\n".join([*blocks, wayside.__doc__]), {}, "manual", None, 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples)
    assert outcome.attempted > 15 and outcome.failed == 0


def test_the_notebook_ends_in_a_plot(tmp_path):
    notebook = nbformat.read(ROOT / "docs/examples/recording.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [output["output_type"] for output in outputs] == ["execute_result"] * 3 + ["display_data"]
    assert "Main Street" in outputs[1]["data"]["text/html"] and "<details" in outputs[2]["data"]["text/html"]
    assert "image/png" in outputs[3]["data"]


def test_the_command_comes_with_the_wheel():
    def run(*arguments):
        return subprocess.run([COMMAND, *arguments], capture_output=True, text=True, env={**os.environ, "PATH": ""})

    assert "runner,i1_east_in" in run("events", "red-light-violation", "--data", "demo", "--format", "csv").stdout
    assert [run("query", "nothing").returncode, run("nothing").returncode] == [1, 2]


def test_no_other_library_is_needed():
    script = """
import sys
sys.modules.update(dict.fromkeys(["pandas", "polars", "pyarrow", "geopandas", "numpy"]))
import wayside
answer = wayside.open("demo").query("q(v) : Bus(v)")
print(list(answer))
answer.to_pandas()"""
    outcome = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert outcome.stdout == "[('bus1',)]\n" and "pip install 'wayside[pandas]'" in outcome.stderr
