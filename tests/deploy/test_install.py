import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.slow  # the demo starts a broker
def test_an_install_runs_the_demo_outside_the_checkout(tmp_path):
    """pip builds a wheel to install, so whatever the wheel lacks is missed here."""
    site = tmp_path / "site"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", site, ROOT], check=True)
    options = {
        "cwd": tmp_path,
        "env": os.environ | {"PYTHONPATH": str(site), "LANG": "C"},
        "encoding": "utf-8",
    }
    assert str(site) in subprocess.check_output(
        [sys.executable, "-c", "import worker; print(worker)"], **options
    )
    assert (site / "training" / "zh.po").is_file()
    output = subprocess.check_output([site / "bin" / "paidan", "demo", "--recipe", "fast"], **options)
    assert "56 of 56 messages arrived" in output
    assert "交通运输" in output
