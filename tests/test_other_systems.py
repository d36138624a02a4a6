"""What Windows and macOS do differently, as far as any system can imitate it."""

import os
import subprocess
import sys

import numpy as np
from PIL import Image


def test_names_outside_the_systems_encoding_reach_the_files_whole(tmp_path):
    rng = np.random.default_rng(0)
    for name in ("猫", "犬"):
        (tmp_path / "images" / name).mkdir(parents=True)
        for number in range(3):
            pixels = rng.integers(256, size=(8, 8), dtype=np.uint8)
            Image.fromarray(pixels).save(tmp_path / "images" / name / f"{number}.png")
    command = [sys.executable, "-c", "from hlu_utils.cli import main; main()", "audit", "images"]
    command += ["--out", "out", "--probability-source", "none"]
    printed = subprocess.check_output(
        command, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert rb"\u732b" in printed
    assert "猫/0.png,猫," in (tmp_path / "out/labels.csv").read_text("utf-8")
