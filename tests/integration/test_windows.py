"""What Windows does otherwise, imitated."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import zoo as library
from zoo._utils.shell import command_line

ROOT = Path(__file__).parents[2]


def test_redirected_output_is_utf_8_whatever_the_code_page(tmp_path, homes):
    homes.rename(columns={"price": "価格"}).to_csv(tmp_path / "homes.csv", index=False)
    train = ["train", "data.path=homes.csv", "data.target=価格", "model=knn", "eval.folds=2"]
    result = subprocess.run(
        [sys.executable, "-m", "recipes", *train],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
    )
    assert result.returncode == 0, result.stderr
    assert "価格" in result.stdout.decode("utf-8")


def test_a_model_is_saved_into_an_empty_folder_which_cannot_be_replaced(tmp_path, monkeypatch):
    def replace(draft, path, rename=Path.replace):
        if path.is_dir():
            raise PermissionError(13, "Access is denied")
        return rename(draft, path)

    monkeypatch.setattr(Path, "replace", replace)
    library.load("lenet5-mnist").save(tmp_path)
    assert library.load(tmp_path).architecture["name"] == "lenet"


@pytest.mark.parametrize(
    ("word", "printed"),
    [
        (r"runs\homes", r"runs\homes"),
        (r"data.path=C:\my data\a.csv", r'"data.path=C:\my data\a.csv"'),
        ("out=my runs\\", r'"out=my runs\\"'),
        ("data.drop=[a,R&D]", '"data.drop=[a,R&D]"'),
        ('data.target=12"', r'"data.target=12\""'),
    ],
)
def test_printed_commands_have_the_quotes_of_windows(monkeypatch, word, printed):
    monkeypatch.setattr(sys, "platform", "win32")
    assert command_line(["zoo", word]) == f"zoo {printed}"


def test_single_quotes_that_the_shell_has_kept_are_removed(zoo):
    kept, removed = (
        zoo("train", "recipe=boston", word, "--cfg", "job")
        for word in ("'model.hidden_sizes=[3,4]'", "model.hidden_sizes=[3,4]")
    )
    assert (kept.code, kept.out) == (0, removed.out)


def test_the_commands_of_the_manual_have_no_single_quote_and_no_continued_line():
    files = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("conf/**/*.yaml")]
    text = "\n".join(file.read_text("utf-8") for file in files)
    commands = re.findall(r"^[# ]*((?:zoo|torchrun|pip) [^#\n]*)", text, re.MULTILINE)
    assert len(commands) > 50
    assert not [command for command in commands if "'" in command or command.endswith("\\")]
