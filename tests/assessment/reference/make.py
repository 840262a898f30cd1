"""Writes pingouin.json: Henze-Zirkler on r.json's synthetic tables. Run it in this folder, after make.R."""

import json
from pathlib import Path

import numpy as np
import pingouin

tables = json.loads(Path("r.json").read_text())["multivariate"]
values = {name: pingouin.multivariate_normality(np.array(case["x"]))[:2] for name, case in tables.items()}
Path("pingouin.json").write_text(
    json.dumps({"made_with": f"pingouin {pingouin.__version__}", **values}) + "\n"
)
