import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_wheel_runs_the_main_job_beside_a_strangers_conf_folder(tmp_path):
    source, site, work = tmp_path / "source", tmp_path / "site", tmp_path / "work"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "runs", "build", "*.egg-info"))
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
    ]
    subprocess.run([*pip, "--target", site, source], check=True)

    def files(folder):
        return {
            p.relative_to(folder) for p in folder.rglob("*") if p.is_file() and "__pycache__" not in p.parts
        }

    assert {path.name for path in site.iterdir() if path.suffix != ".dist-info"} == {"zoo", "recipes", "bin"}
    assert files(site / "zoo") == files(ROOT / "zoo") | {"conf" / p for p in files(ROOT / "conf")}
    assert files(site / "recipes") == files(ROOT / "recipes")

    (work / "conf").mkdir(parents=True)
    (work / "conf/config.yaml").write_text("not: ours")
    command = [
        sys.executable,
        site / "bin/zoo",
        "train",
        "recipe=bodyfat",
        "stages.train.epochs=3",
        "out=run",
    ]
    result = subprocess.run(
        command, cwd=work, env=os.environ | {"PYTHONPATH": str(site)}, capture_output=True
    )
    assert (result.returncode, result.stderr) == (0, b"")
    assert (work / "run/report.html").is_file()
