"""`gofkit init`, `reproduce`, `data` and `run`."""

import argparse
import os
import shlex
import sys
from pathlib import Path

from gofkit.compendium import project


def add_commands(commands: "argparse._SubParsersAction") -> None:
    command = commands.add_parser("init", help="copy the notebooks and their data into a folder")
    command.add_argument("folder", type=Path, metavar="DIR", help="files already there are left alone")
    command.set_defaults(handler=init)

    rerun = commands.add_parser("reproduce", help="rerun every notebook, and compare with the papers")
    rerun.add_argument("notebooks", nargs="*", metavar="NOTEBOOK", help="only these, and the overview")
    rerun.add_argument("--accept", action="store_true", help="make edited notebooks the compendium's own")
    rerun.set_defaults(handler=reproduce)

    command = commands.add_parser("data", help="download Verlander's 2017 fastballs from Baseball Savant")
    command.add_argument("file", nargs="?", type=Path, metavar="FILE", help="a Savant export to read instead")
    command.add_argument("--pitcher", type=int, metavar="ID", help="another pitcher's MLB id")
    command.add_argument("--season", type=int, metavar="YEAR", help="another season")
    command.add_argument("--url", help="another address for Savant's CSV search")
    command.add_argument("--timeout", type=float, default=120, metavar="SECONDS", help="default: 120")
    command.set_defaults(handler=data)

    command = commands.add_parser("run", help="run one notebook with other parameters, into results/")
    command.add_argument("notebook", nargs="?", help="a name such as housefly, or a path; omit to list them")
    repeated: dict = {"action": "append", "default": []}
    command.add_argument("-p", "--parameter", metavar="NAME=VALUE", help="set a parameter", **repeated)
    command.add_argument("-s", "--sweep", metavar="NAME=A,B,C", help="one run for each value", **repeated)
    command.add_argument("--list", action="store_true", help="list the parameters, and run nothing")
    command.add_argument("--out", type=Path, metavar="DIR", help="a new folder for the results")
    command.set_defaults(handler=run)

    for each in (rerun, command):
        each.add_argument(
            "-j", "--jobs", type=int, default=-1, metavar="N", help="runs at once; default: all cores"
        )
        each.add_argument("--format", metavar="pdf,svg", help="figure formats besides PNG", **repeated)


def _formats(args: argparse.Namespace) -> list[str]:
    formats = " ".join(args.format).lower().replace(",", " ").split()
    if not set(formats) <= set(project.FORMATS):
        raise ValueError(f"--format takes {', '.join(project.FORMATS)}, not {' '.join(formats)}.")
    return formats


def init(args: argparse.Namespace) -> None:
    kept = project.init(args.folder)
    for path in kept:
        print(f"Left alone: {path}")
    print(f"Copied the notebooks and data. Next: cd {shlex.quote(str(args.folder))} && gofkit reproduce")


def reproduce(args: argparse.Namespace) -> int:
    from gofkit.compendium import execution, ledger

    planned = execution.plan(args.notebooks, accept=args.accept, formats=_formats(args))
    runs, table = execution.reproduce(planned, args.jobs), ledger.current()
    print(f"\n{ledger.by_example(table).to_string()}\n\n{ledger.summary(table)}")
    if apart := [run for run in runs if run.objection]:
        print("\nThese were left as they are. figures/ and the ledger keep their last unedited run:")
        for run in apart:
            print(f"  {run.notebook.name} ({run.objection}): see {os.path.relpath(run.folder)}")
        print("To get a shipped file back, move yours away, then `git restore FILE` or `gofkit init .`")
    held = [run for run in runs if run.objection in (None, project.OTHER_DATA)]  # not a reader's code
    if broken := [number for run in held for number in ledger.broken(ledger.read(run.folder))]:
        print(f"gofkit: should reproduce, and did not: {'; '.join(broken)}", file=sys.stderr)
    return int(bool(broken) or any(run.error for run in runs))


def data(args: argparse.Namespace) -> None:
    from gofkit.compendium import savant

    if args.file:
        pitches = savant.fastballs(args.file.read_bytes(), args.pitcher, args.season)
    else:
        wanted = args.pitcher or savant.VERLANDER, args.season or savant.PAPER_SEASON
        reply = savant.download(*wanted, url=args.url or savant.URL, timeout=args.timeout)
        pitches = savant.fastballs(reply, *wanted)
    path, dates = savant.save(pitches), pitches["game_date"]
    shown, period = shlex.quote(os.path.relpath(path)), f"{dates.min():%Y-%m-%d} to {dates.max():%Y-%m-%d}"
    print(f"Saved {len(pitches):,} four-seam fastballs, thrown from {period}, in {shown}.")
    if path == savant.download_path():
        print(f"The paper has {savant.PAPER_FASTBALLS:,}. Next: gofkit reproduce")
    else:
        print(f"These are not the paper's whole season. Next: gofkit run start_speed -p file={shown}")


def run(args: argparse.Namespace) -> int:
    from gofkit.compendium import execution, parameters

    if args.notebook is None:
        print("Name one of these notebooks:", *project.notebooks(), sep="\n  ")
        return 0
    notebook = project.find_notebook(args.notebook)
    if args.list:
        for each in parameters.declared(notebook).values():
            print(f"{each.name}: {each.annotation} = {each.default!r}\n    {each.meaning}")
        return 0
    settings, formats = parameters.settings(notebook, args.parameter, args.sweep), _formats(args)
    if args.out and args.out.exists() and any(args.out.iterdir()):
        raise ValueError(f"{args.out} is not empty. Give --out a new folder.")
    folder = args.out or project.new_folder(notebook)
    runs = execution.experiment(notebook, settings, folder, args.jobs, formats)
    print(f"Results are in {os.path.relpath(folder)}, with the key numbers in summary.csv.")
    return int(any(each.error for each in runs))
