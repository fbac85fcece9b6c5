"""Run the notebooks in examples/, or those that are named, and store their output in them.

python scripts/refresh_examples.py [NOTEBOOK ...]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient
from traitlets.config import Config

NOTEBOOKS = sorted((Path(__file__).parents[1] / "examples").glob("*.ipynb"))


def executed(path: Path) -> nbformat.NotebookNode:
    """Run a notebook in an empty folder, and return it with its new output. A failing cell raises."""
    notebook = nbformat.read(path, as_version=4)
    with TemporaryDirectory() as folder:
        no_ports = Config(KernelManager={"transport": "ipc", "ip": f"{folder}/kernel"})
        NotebookClient(notebook, config=no_ports, record_timing=False, coalesce_streams=True).execute(
            cwd=folder
        )
    notebook.metadata.language_info = {"name": "python"}  # without this machine's versions
    for cell in notebook.cells:
        if cell.cell_type == "code":  # a finished progress bar leaves an empty output
            cell.outputs = [
                output for output in cell.outputs if output.get("data", {}).get("text/html") != ""
            ]
    return notebook


if __name__ == "__main__":
    for path in map(Path, sys.argv[1:] or NOTEBOOKS):
        nbformat.write(executed(path), path)
