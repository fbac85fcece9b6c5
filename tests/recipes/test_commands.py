import base64
import html
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml

QUICK = ["stages.train.epochs=15", "members=2", "eval.folds=2"]
TRAIN = ["train", "data.path=homes.csv", "data.target=price", *QUICK]


@pytest.fixture(autouse=True)
def homes_file(homes, tmp_path):
    homes.to_csv(tmp_path / "homes.csv", index=False)


def test_the_main_job(zoo, homes):
    homes[:90].to_csv("homes.csv", index=False)
    trained = zoo(*TRAIN, "out=runs/homes")
    assert (trained.code, trained.err) == (0, "")
    assert "id (an identifier)" in trained.out
    run = Path("runs/homes")
    files = {"model", "config.yaml", "metrics.json", "predictions.csv", "report.html", "checkpoints", "logs"}
    assert {path.name for path in run.iterdir()} == files
    assert {path.name for path in Path().iterdir()} == {"homes.csv", "runs"}
    metrics = json.loads((run / "metrics.json").read_text())
    assert list(metrics["scores"]) == ["model", "constant", "linear", "boosting"]
    assert all(x["low"] < x["value"] < x["high"] for x in metrics["scores"]["model"].values())
    assert metrics["verdict"] in trained.out
    assert list(pd.read_csv(run / "predictions.csv")) == [
        "row",
        "fold",
        "observed",
        "prediction",
        "low",
        "high",
    ]

    homes[90:].drop(columns="price").to_csv("new.csv", index=False)
    assert zoo("predict", run, "new.csv", "-o", "predictions.csv").code == 0
    predictions = pd.read_csv("predictions.csv")
    pd.testing.assert_frame_equal(predictions.iloc[:, :-3], pd.read_csv("new.csv"))

    homes[90:].to_csv("labelled.csv", index=False)
    assert zoo("evaluate", run / "model", "labelled.csv", "-o", "scores/").code == 0
    assert {path.name for path in Path("scores").iterdir()} == {
        "metrics.json",
        "predictions.csv",
        "report.html",
    }
    assert pd.read_csv("scores/predictions.csv")["prediction"].equals(predictions["prediction"])


@pytest.mark.usefixtures("blank_plots")
def test_the_reports_command_and_the_saved_config_repeat_the_run(zoo):
    zoo(*TRAIN, "seed=3", "out=first")
    command = html.unescape(re.search("<pre>(.*)</pre>", Path("first/report.html").read_text())[1])
    assert zoo(*shlex.split(command)[1:]).code == 0
    (again,) = Path("runs").iterdir()
    assert (again / "predictions.csv").read_text() == Path("first/predictions.csv").read_text()
    assert yaml.safe_load(Path("first/config.yaml").read_text())["seed"] == 3


def test_users_text_stays_text(zoo, homes):
    labels = {"red": "<script>x</script>", "blue": "=$\\bad{$ [bold]"}
    homes.assign(colour=homes["colour"].map(labels)).rename(columns={"area": "<b>価格"}).to_csv(
        "a.csv", index=False
    )
    trained = zoo("train", "data.path=a.csv", "data.target=colour", *QUICK, "out=run")
    assert "[bold]" in trained.out
    page = Path("run/report.html").read_text()
    assert "<script>" not in page
    assert "<b>" not in page
    assert not re.search(r'(src|href)="(?!data:)', page)
    pictures = [base64.b64decode(data).decode() for data in re.findall(r'base64,([^"]+)', page)]
    assert len(pictures) >= 6
    assert any("&lt;b&gt;価格" in picture for picture in pictures)
    assert ",=" not in Path("run/predictions.csv").read_text()


@pytest.mark.parametrize(
    ("path", "target"),
    [("año (2).csv", "価格"), ("run=3/a,b.csv", "1.10"), ("${x}.csv", "null"), ("a.csv", "a, b [m]")],
)
@pytest.mark.usefixtures("blank_plots", "quick_baselines")
def test_paths_and_columns_are_taken_literally(zoo, homes, path, target):
    Path(path).parent.mkdir(exist_ok=True)
    homes.rename(columns={"price": target}).to_csv(path, index=False)
    assert zoo("train", f"data.path={path}", f"data.target={target}", *QUICK, "eval.folds=0").code == 0
    (run,) = Path("runs").iterdir()
    assert json.loads((run / "model/model.json").read_text())["schema"]["targets"][0]["name"] == target
    assert not [file for file in Path("runs").rglob("*") if "=" in file.name]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["trian"], "Did you mean 'train'"),
        (["train"], "data.path"),
        (["train", "homes.csv"], "key=value"),
        (["train", "recipe=bostn"], "Did you mean 'boston'"),
        (["train", "model=mpl"], "Did you mean 'mlp'"),
        (["train", "data.path=home.csv"], "Did you mean 'homes.csv'"),
        ([*TRAIN, "data.target=prise"], "Did you mean 'price'"),
        ([*TRAIN, "data.traget=price"], "Did you mean 'data.target'"),
        ([*TRAIN, "epochs=3"], "Did you mean 'stages.train.epochs'"),
        ([*TRAIN, "stages.train.epoch=3"], "Did you mean 'stages.train.epochs'"),
        ([*TRAIN, "stages.trian.epochs=3"], "Did you mean 'train'"),
        ([*TRAIN, "model.hiden_sizes=[3]"], "Did you mean 'hidden_sizes'"),
        ([*TRAIN, "model.activation=rellu"], "Did you mean 'relu'"),
        ([*TRAIN, "model.hidden_sizes=[3"], "Cannot read the settings"),
        ([*TRAIN, "members=many"], "members"),
        ([*TRAIN, "members=0"], "members must be 1 or more"),
        ([*TRAIN, "data.scaling=minmax"], "Did you mean 'min_max'"),
        ([*TRAIN, "eval.metric=auc"], "'rmse'"),
        ([*TRAIN, "stages.train.optimizer.lr=1e6"], "diverged"),
        ([*TRAIN, "stages.train.optimizer.lr=-1"], "learning rate"),
        (["predict", "nowhere", "homes.csv"], "no saved model at nowhere"),
    ],
)
@pytest.mark.usefixtures("blank_plots", "quick_baselines")
def test_mistakes_get_one_short_message_and_leave_nothing(zoo, arguments, message):
    result = zoo(*arguments)
    assert result.code == 1
    assert message in result.err
    assert result.err.count("\n") == 1
    assert not list(Path().glob("runs/*"))


@pytest.mark.usefixtures("blank_plots", "quick_baselines")
def test_nothing_is_overwritten(zoo):
    zoo(*TRAIN, "out=run")
    Path("new.csv").write_bytes(Path("homes.csv").read_bytes())
    before = {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}
    for arguments in (
        [*TRAIN, "out=run"],
        [*TRAIN, "out=homes.csv"],
        ["predict", "run", "homes.csv", "-o", "./homes.csv"],
        ["predict", "run", "new.csv", "-o", "homes.csv"],
        ["predict", "run", "homes.csv", "-o", "run/predictions.csv"],
        ["evaluate", "run", "homes.csv", "-o", "run"],
    ):
        assert "overwrit" in zoo(*arguments).err
    assert before == {file: file.read_bytes() for file in Path().rglob("*") if file.is_file()}


def test_predict_reports_surprises_and_keeps_a_column_called_prediction(zoo, homes):
    zoo(*TRAIN, "eval.folds=0", "out=run")
    homes.assign(colour="téal", prediction="mine").to_csv("new.csv", index=False, encoding="cp1252")
    result = zoo("predict", "run", "new.csv", "data.encoding=cp1252", "-o", "out.xlsx")
    assert "'téal' (120 rows)" in result.err
    assert list(pd.read_excel("out.xlsx"))[-4:] == ["prediction_input", "prediction", "low", "high"]


@pytest.mark.parametrize("arguments", [["--help"], ["list"], ["train", "--help"]])
def test_help_and_list_do_not_import_torch(arguments):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "recipes", *arguments], capture_output=True
    )
    assert result.returncode == 0
    assert b"boston" in result.stdout
    assert not re.search(rb"\| +torch\b", result.stderr)
