"""The manual: its examples run, its links lead somewhere, and its tables agree with the code."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

import check_manual
import numpy as np
import pandas as pd
import pytest
import write_settings_page

from recipes.config import compose
from zoo.models.registry import MODELS, complete, model_spec
from zoo.pretrained import FOLDER, cards
from zoo.resolving import with_tasks

DOCS = Path(__file__).parents[2] / "docs"
QUICK_PAGES = ["settings", "recipes", "forecaster", "models", "intervals", "files", "text", "splits"]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def commands(page):
    shown = re.findall(r"^\$ (.*)", "".join(blocks(page, "console")), re.MULTILINE)
    return shown + "".join(blocks(page, "sh")).splitlines()


@pytest.fixture
def clone(tmp_path):
    """Put the shipped tables where the examples find them in a clone."""
    check_manual.copy_tables(tmp_path)


@pytest.fixture
def files(tmp_path, draw):
    draw(count=5)
    draw("foggy", count=5, seed=1)
    (tmp_path / "fog.py").write_text(blocks("applications.md", "python")[0])
    rng = np.random.default_rng(0)
    cases = pd.DataFrame(rng.normal(size=(60, 4)), columns=list("abcd"))
    cases.assign(label=np.where(cases["a"] > 0, "yes", "no")).to_csv(tmp_path / "cases.csv", index=False)
    calls = pd.DataFrame({"team": ["bills", "faults"] * 30})
    calls["transcript"] = [f"about {team} on day {day}" for day, team in enumerate(calls["team"])]
    calls.to_csv(tmp_path / "calls.csv", index=False)
    weather = pd.DataFrame(rng.gamma(9, size=(60, 3)), columns=["radiation", "wind", "tide"])
    for name, frequency in {"weather": "D", "weekly": "W", "monthly": "MS"}.items():
        days = pd.date_range("2020", periods=60, freq=frequency)
        weather.assign(day=days).to_csv(tmp_path / f"{name}.csv", index=False)
    signals = pd.DataFrame({"recording": np.arange(120) // 6, "x": rng.normal(size=120)})
    signals["state"] = np.where(signals["x"] > 0, "fault", "fine")
    signals["word"] = np.where(signals["recording"] % 2, "one", "two")
    signals.to_csv(tmp_path / "signals.csv", index=False)


@pytest.mark.parametrize(
    "example", [part for block in blocks("applications.md", "sh") for part in block.split("zoo train ")[1:]]
)
@pytest.mark.usefixtures("blank_plots")
def test_each_application_runs(zoo, files, example):
    arguments, *uses = map(shlex.split, example.splitlines())
    quick = [f"stages.{name}.epochs=2" for name in compose(arguments).stages]
    result = zoo("train", *arguments, *quick, "eval.folds=2", "members=2")
    assert result.code == 0, result.err
    assert "Scored on" in result.out
    for use in uses:
        result = zoo(*use[1:])
        assert result.code == 0 and "10 images" in result.out, result.err


@pytest.mark.filterwarnings("ignore::zoo.errors.ZooWarning")
def test_the_python_and_export_pages_run(zoo, clone, monkeypatch):
    monkeypatch.setattr("zoo.training.stages.default_steps", lambda n_rows: 30)
    names = {}
    exec("\n".join(blocks("python.md", "python")), names)
    assert names["predictions"]["prediction"].corr(names["y"]) > 0.9
    assert np.corrcoef(names["held_out"], names["y"])[0, 1] > 0.9
    names["predictor"].export("model.onnx")
    exec(*blocks("export.md", "python"), names)
    np.testing.assert_allclose(names["mpg"][:, 0], names["predictions"]["prediction"][:2], rtol=1e-3)


def test_the_readmes_module_runs():
    exec(*blocks("../README.md", "python"), names := {})
    assert names["logits"].shape == (8, 3)


def test_the_forecasters_page_runs():
    exec(*blocks("forecaster.md", "python"), names := {})
    assert names["quantiles"].shape == (1, 12, 15)
    np.testing.assert_allclose(names["future"]["prediction"], names["quantiles"][0, :, 7].detach(), rtol=1e-6)


@pytest.mark.usefixtures("blank_plots")
def test_the_page_on_adding_a_model_runs(zoo, clone):
    Path("mine/recipe").mkdir(parents=True)
    for file, language in {"mine/nets.py": "python", "mine/recipe/gated.yaml": "yaml"}.items():
        Path(file).write_text("\n".join(blocks("adding-a-model.md", language)))
    train, predict = (shlex.split(command)[1:] for command in commands("adding-a-model.md"))
    assert zoo(*train, "stages.train.epochs=2", "eval.folds=0").code == zoo(*predict).code == 0


def test_every_other_training_command_is_understood():
    run_elsewhere = ("adding-a-model", "recipes", "settings")  # they need their own files, or show an error
    pages = ["../README.md", *(page.name for page in DOCS.glob("*.md") if page.stem not in run_elsewhere)]
    lines = [line for page in pages for line in commands(page) if re.match("zoo train (?!-m)", line)]
    given = [shlex.split(line, comments=True)[2:] for line in lines]
    table = (DOCS / "models.md").read_text("utf-8").partition("| There | Here |")[2]
    given += [cell.split() for cell in re.findall(r"\| `((?:model|recipe)=[^`]+)`", table)]
    assert len(given) > 40
    for arguments in given:
        settings = with_tasks(compose(arguments))
        complete(settings.model, (1, 8, 8) if model_spec(settings.model).input == "image" else (3,), 1)


@pytest.mark.parametrize("page", QUICK_PAGES)
@pytest.mark.usefixtures("zoo", "blank_plots")
def test_a_page_shows_what_its_examples_print(page):
    assert not (stale := check_manual.stale_lines(DOCS / f"{page}.md")), "\n".join(stale)


@pytest.mark.parametrize(
    ("shown", "is_same"),
    [
        ("model 2.80 [2.4, 3.1] on 506 rows.", True),
        (" model  2.76 ...", True),
        ("model 3.40 [2.4, 3.1] on 506 rows.", False),
        ("linear 2.76 ...", False),
        ("model 2.76", False),
        ("model 2.76 [2.42, 3.11] on 506 images.", False),
    ],
)
def test_a_shown_line_may_be_rounded_or_cut_but_not_wrong(shown, is_same):
    assert check_manual.is_same(shown, " model  2.76 [2.42, 3.11] *  on 506 rows.  ") == is_same


def test_the_reference_of_keys_is_up_to_date():
    written = write_settings_page.PAGE.read_text("utf-8")
    assert written == write_settings_page.page(), "Run scripts/write_settings_page.py."


@dataclass
class HalfDescribed:
    depth: int = 1
    """The number of layers."""
    width: int = 2


def test_a_key_with_no_description_is_refused():
    with pytest.raises(ValueError, match=r"HalfDescribed\.width needs a docstring"):
        write_settings_page.meanings(HalfDescribed)


def test_the_readmes_table_has_each_architecture_with_its_paper_weights_and_score():
    table = (DOCS / "../README.md").read_text("utf-8").partition("## The zoo")[2].partition("\n## ")[0]
    rows = [line.split("|")[1:-1] for line in table.splitlines() if line.startswith("| `")]
    assert sorted(row[0].strip("` ") for row in rows) == sorted(MODELS)
    listed = []
    for name, _, papers, weights, scores in rows:
        name, docstring = name.strip("` "), " ".join(MODELS[name.strip("` ")].__doc__.split())
        assert all(paper.strip() in docstring for paper in papers.split(";")), name
        assert papers.strip() or not re.search(r", \d{4}\)", docstring), name
        for shipped, score in zip(re.findall("`(.+?)`", weights), scores.split(";"), strict=False):
            listed.append(shipped)
            assert f'"name": "{name}"' in (FOLDER / shipped / "model.json").read_text("utf-8")
            figure, digits, percent = re.search(r"(-?\d+\.(\d+))(%?)", score.replace("−", "-")).groups()
            value = cards()[shipped]["score"]["value"] * (100 if percent else 1)
            assert figure == f"{value:.{len(digits)}f}", shipped
    assert sorted(listed) == sorted(cards())


def test_every_link_leads_to_a_file_and_a_heading_and_the_readme_lists_every_page():
    broken = []
    for page in [*check_manual.PAGES, DOCS / "../CHANGELOG.md"]:
        prose = re.sub(r"```.*?```|`.*?`", "", page.read_text("utf-8"), flags=re.DOTALL)
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert not broken
    readme = (DOCS / "../README.md").read_text("utf-8")
    assert [page.name for page in DOCS.glob("*.md") if f"(docs/{page.name})" not in readme] == []


def anchors(page):
    headings = re.findall("^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
