"""Make `released/`, a small project as release 0.2 stores it. Run it with that release on PYTHONPATH."""

import os
import shutil
from pathlib import Path

import nbformat

from gofkit.cli import main
from gofkit.compendium import project

CELLS = [
    "k: int = 8  # number of bins",
    """from gofkit.compendium import datasets, ledger, page

wings, pitches = datasets.housefly(), datasets.pitches()
spread = ledger.tree_pvalues(wings, dist="norm", k=k, mimicries=100, seeds=20)
ledger.enter("housefly", ledger.compare("housefly", wings, spread))
speeds, _ = pitches.variable(None, "end_speed")
ledger.enter("end speed", ledger.compare("end speed", speeds, spread, papers_data=False), pitches.source)
page.record(bins=k)""",
]
# A synthetic export, in Savant's columns.
EXPORT = "game_pk,pitch_type,game_date,game_type,pitcher,game_year,at_bat_number,pitch_number,release_speed,"
EXPORT += "vx0,vy0,vz0,ax,ay,az\n"
EXPORT += "".join(f"7,FF,2017-05-01,R,1,2017,1,{i},9{i}.5,5,-13{i},-6,-10,30,-12\n" for i in range(6))

folder = Path(__file__).resolve().parent / "released"
shutil.rmtree(folder, ignore_errors=True)
for name in ("data", "notebooks"):
    (folder / name).mkdir(parents=True)
for name in ("published.csv", "housefly.csv"):
    shutil.copy(project.data_file(name), folder / "data")
os.chdir(folder)
cells = [nbformat.v4.new_code_cell(source) for source in CELLS]
cells[0].metadata["tags"] = ["parameters"]
kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel}), "notebooks/toy.ipynb")
Path("export.csv").write_text(EXPORT)
for command in (["data", "export.csv"], ["reproduce", "--accept", "toy"], ["run", "toy", "-p", "k=5"]):
    assert main(command) == 0
shutil.rmtree("results/reproduce")
for path in ("export.csv", "results/toy-001/toy.ipynb"):
    os.remove(path)
