"""The tables that `data.name` can choose.

Those named `published/...` repeat published experiments. Where the publication fixed its training and test
rows, they are given in a column `split`.
"""

import json
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from zoo.errors import ZooError, choose
from zoo.io.downloads import Download
from zoo.io.table import Table
from zoo.settings import Data

BUNDLED = Path(__file__).parent / "bundled"
ADULT = Download(
    "adult/adult.data",
    "https://archive.ics.uci.edu/ml/machine-learning-databases/adult/adult.data",
    "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d",
)
SALARY = Download(
    "salary/salary_data_cleaned.csv",
    "https://raw.githubusercontent.com/oyogo/salary_dashboard/7e92232dfd0976bbf534719d048158f416e5c77d"
    "/data/salary_data_cleaned.csv",
    "e798c97e20a63588bd73c2e3f758d6c28ad7705468bb5088d9f89a6cc8ec7196",
)
MOBILITY = Download(
    "ltm/Mobility.rda",
    "https://raw.githubusercontent.com/cran/ltm/dbbabfa99fa09ad94113856a6a5ae1535e7b817f/data/Mobility.rda",
    "c46323ae25bc8b23aebe283f81356ab16fa76726e12fccafaa350f3676512525",
)
LOGO = Download(
    "ripa/logo.RData",
    "https://raw.githubusercontent.com/cran/ripa/327098fc5a8492c314f902781830076d0cc99002/data/logo.RData",
    "2b9d2509f34327c2f612d029ba679ecec1bfb8b22093ebd5888fd162aa5d8bee",
)
PINES = Download(
    "indian_pines/Indian_pines_corrected.mat",
    "https://www.ehu.eus/ccwintco/uploads/6/67/Indian_pines_corrected.mat",
    "ec2f8808710919d566f70f0d4aa885aae1ddfd42b734aba71c5e12ca65450939",
)
PINES_LABELS = Download(
    "indian_pines/Indian_pines_gt.mat",
    "https://www.ehu.eus/ccwintco/uploads/c/c4/Indian_pines_gt.mat",
    "65c4687a8ab04f6da4789799bc3bc4f6e88bccac3ed6a2e6ae367e5e6b9e429c",
)
ADULT_COLUMNS = [
    *("age", "workclass", "fnlwgt", "education", "education_num", "marital_status", "occupation"),
    *("relationship", "race", "sex", "capital_gain", "capital_loss", "hours_per_week", "native_country"),
    "income",
]


def open_table(data: Data, frame: pd.DataFrame | None = None) -> Table:
    """Return the table in `frame`, or else in the file `data.path`, or else the one called `data.name`."""
    if frame is not None:
        return Table(frame, data)
    if data.path:
        return Table(data.path, data)
    if not data.name:
        raise ZooError(
            "Name your table with data.path=FILE, or choose a recipe that brings one: see zoo list."
        )
    table = Table(choose("data.name", data.name, DATASETS)(), data)
    table.name = data.name
    return table


def bundled(name: str) -> pd.DataFrame:
    """Return one of the small tables that ship with the package."""
    return pd.read_csv(BUNDLED / f"{name}.csv")


def adult() -> pd.DataFrame:
    """Return the UCI Adult census table, whose target is `income`."""
    return _read_download(ADULT, names=ADULT_COLUMNS, skipinitialspace=True, na_values="?")


def salary() -> pd.DataFrame:
    """Return four answers from a salary survey, and whether the salary is above 100,000."""
    inputs = ["age", "professional_experience_years", "highest_edu_level", "gender"]
    survey = _read_download(SALARY, usecols=[*inputs, "annual_salary"], dtype={"annual_salary": float})
    return survey[inputs].assign(above_100k=np.where(survey["annual_salary"] > 100_000, "yes", "no"))


def mobility() -> pd.DataFrame:
    """Return eight yes-or-no answers of 8,445 women on where they may go alone."""
    answers = _read_download(MOBILITY, _read_r)["Mobility"]
    return pd.DataFrame(answers.to_numpy(int), columns=[f"item_{i}" for i in range(1, 9)])


def logo() -> pd.DataFrame:
    """Return the R logo as a table of 101 rows and 77 shades."""
    return pd.DataFrame(_read_download(LOGO, _read_r)["logo"].T).add_prefix("pixel_")


def indian_pines() -> pd.DataFrame:
    """Return the 200 spectral bands and the land cover of each labelled pixel of an aerial image."""
    from scipy.io import loadmat

    spectra = _read_download(PINES, loadmat)["indian_pines_corrected"].reshape(-1, 200)
    labels = _read_download(PINES_LABELS, loadmat)["indian_pines_gt"].ravel()
    return pd.DataFrame(spectra).add_prefix("band_").assign(cover=labels)[labels > 0]


def _published_abalone() -> pd.DataFrame:
    frame = bundled("abalone").query("height > 0").drop(columns="sex")
    is_training = np.isin(range(len(frame)), _published_rows("abalone")["train"])
    return frame.assign(split=np.where(is_training, "train", "test"))


def _published_mobility(experiment: str) -> pd.DataFrame:
    frame = mobility().iloc[_published_rows(experiment)["subsample"]]
    return _with_split(experiment, frame)


def _mobility_of_six() -> pd.DataFrame:
    """Return the larger published sample of the mobility survey, with items 4 and 6 merged into one."""
    frame = _published_mobility("mobility_2395")
    return frame.assign(item_4_or_6=frame[["item_4", "item_6"]].max(axis=1)).drop(
        columns=["item_4", "item_6"]
    )


def square() -> pd.DataFrame:
    """Return y = x² at 50 training points and 10 test points."""
    rows = _published_rows("square")
    x = np.concatenate([np.linspace(-2, 2, 50)[rows["train"]], np.linspace(-2, 2, 10)[rows["test"]]])
    return pd.DataFrame({"x": x, "y": x**2, "split": ["train"] * 50 + ["test"] * 10})


def spirals() -> pd.DataFrame:
    """Return the two spirals of Lang and Witbrock (1988).

    There are 194 training points, and 192 test points that lie between them.
    """
    position = np.arange(0, 96.5, 0.5)
    angle = position * np.pi / 16
    radius = 6.5 * (104 - position) / 104
    x, y = radius * np.sin(angle), radius * np.cos(angle)
    split = np.where(position % 1 == 0, "train", "test")
    arms = [
        pd.DataFrame({"x": sign * x, "y": sign * y, "spiral": name, "split": split})
        for sign, name in ((1, "a"), (-1, "b"))
    ]
    return pd.concat(arms, ignore_index=True)


def _read_r(file: Path) -> Any:
    """Return the objects in an R data file, by name."""
    import rdata

    with warnings.catch_warnings(action="ignore"):  # rdata warns about R's classes and encodings
        return rdata.read_rda(file)


def _read_download(download: Download, read: Callable[..., Any] = pd.read_csv, **options: Any) -> Any:
    """Fetch a file and return `read(file, **options)`. Any failure to read it becomes a `ZooError`."""
    file = download.fetch()
    try:
        return read(file, **options)
    except Exception as error:  # each reader has errors of its own
        raise ZooError(
            f"{file} is not the file at {download.url} ({error}). Delete it to download it."
        ) from error


def _published_rows(experiment: str) -> dict[str, Any]:
    """Return the row positions that an experiment used, under keys such as "train" or "test_folds"."""
    return json.loads((BUNDLED / "splits.json").read_text("utf-8"))[experiment]


def _with_split(experiment: str, frame: pd.DataFrame) -> pd.DataFrame:
    """Add the column `split`, which holds each row's published fold, or else "train" or "test"."""
    rows = _published_rows(experiment)
    positions = np.arange(len(frame))
    if "test_folds" in rows:
        folds = {row: fold for fold, test in enumerate(rows["test_folds"]) for row in test}
        return frame.assign(split=[folds[row] for row in positions])
    return frame.assign(split=np.where(np.isin(positions, rows["test"]), "test", "train"))


DATASETS: dict[str, Callable[[], pd.DataFrame]] = {
    **{file.stem: partial(bundled, file.stem) for file in sorted(BUNDLED.glob("*.csv"))},
    "adult": adult,
    "indian_pines": indian_pines,
    "logo": logo,
    "mobility": mobility,
    "salary": salary,
    "published/abalone": _published_abalone,
    "published/mobility": partial(_published_mobility, "mobility_17"),
    "published/mobility_of_six": _mobility_of_six,
    "published/adult": lambda: adult().dropna(),
    "published/bodyfat": lambda: _with_split("bodyfat", bundled("bodyfat")),
    "published/boston": lambda: _with_split("boston", bundled("boston")),
    "published/ozone": lambda: _with_split("ozone", bundled("calif_air_poll")),
    "published/pima": lambda: _with_split(
        "pima", bundled("pima_diabetes").drop(columns=["insulin", "triceps"]).dropna()
    ),
    "published/spirals": spirals,
    "published/square": square,
}
