"""`gofkit check`: assess the columns of a file."""

import argparse
import json
import shlex
import sys
import warnings
from pathlib import Path

from gofkit.names import first_few
from gofkit.options import command_line

READING = ("sheet", "header", "sep", "decimal", "encoding", "missing", "totals")
ASSESSING = ("by", "dist", "joint", "resolution", "simulations", "seed", "groups", "counts", "bounds")


def add_commands(commands: "argparse._SubParsersAction") -> None:
    parser = commands.add_parser(
        "check",
        help="assess the columns of your own file",
        description="Test whether each numeric column of a file fits a model, and say where it doesn't.",
    )
    parser.set_defaults(handler=run)
    add = parser.add_argument
    add("file", type=Path, metavar="FILE", help="CSV, TSV, a bare column of numbers, or xlsx")
    add("--column", action="append", metavar="NAME", help="assess only this column; may be repeated")
    add("--by", action="append", metavar="NAME", help="assess each group of this column; may be repeated")
    add("--dist", metavar="NAME", help="the model, by its SciPy name: norm (default), lognorm, poisson, ...")
    add("--joint", action="store_true", help="test the columns together, Bayesian test included")
    add("--seed", type=int, metavar="N", help="of the simulations (default 0)")
    add("--json", action="store_true", help="print a list with one object for each assessment")
    add("--report", type=Path, metavar="OUT.html", help="also write one self-contained page")
    add("--known", action="append", metavar="NAME=VALUE", help="fix a parameter; may be repeated")
    add("--resolution", type=float, metavar="STEP", help="the rounding step, or 0 (default: detected)")
    add("--simulations", type=int, metavar="N", help="behind each p-value (default 999)")
    add = parser.add_argument_group("how the values were collected").add_argument
    add("--groups", metavar="NAME", help="rows with the same label in this column share an effect")
    add("--independent", action="store_true", help="the order of the rows means nothing")
    add("--counts", metavar="NAME", help="this column says how often each value was seen")
    add("--event", metavar="NAME[=VALUE]", help="this column is 1, or VALUE, unless a time is right-censored")
    add("--bounds", nargs=2, metavar=("LOW", "HIGH"), help="each value lies between these two columns")
    add("--truncated-below", type=float, metavar="X", help="smaller values could not enter the file")
    add("--truncated-above", type=float, metavar="X", help="larger values could not enter the file")
    add = parser.add_argument_group("a regression").add_argument
    add("--formula", metavar="TEXT", help="assess this model, such as 'y ~ log(dose) + batch'")
    add("--family", metavar="NAME", help="gaussian (default), poisson, negative_binomial, binomial, ...")
    add = parser.add_argument_group("when the file is ambiguous").add_argument
    add("--sheet", metavar="NAME", help="a workbook's sheet (default: the first with a table)")
    add("--header", type=int, metavar="ROW", help="the row of names, counting from 1, or 0 for none")
    add("--sep", metavar="CHAR", help="the separator: a character, tab or space")
    add("--decimal", metavar="CHAR", help="the decimal mark: a point or a comma")
    add("--encoding", metavar="NAME", help="such as cp1252 or utf-16 (default UTF-8)")
    add("--missing", action="append", metavar="WORD", help="also means a missing value; may be repeated")
    add("--totals", choices=["keep", "drop"], help="what to do with a row that may be a total or a mean")


@command_line()
def run(args: argparse.Namespace) -> None:
    from gofkit.checking import check
    from gofkit.tables import read_table

    if args.report and args.report.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"the report is a web page, so its name must end in .html, not {args.report.name!r}")
    known = dict(map(_parameter, args.known)) if args.known else None
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # `check` reports them
        table = read_table(args.file, row_numbers=True, labels=_labels(args), **_given(args, READING))
    event, _, mark = (args.event or "").rpartition("=")
    limits = (args.truncated_below, args.truncated_above)
    checked = check(
        table,
        columns=args.column,
        known=known,
        dependence=None if args.independent else "auto",
        event=(event, mark) if event and args.event not in table else args.event,
        truncated=None if limits == (None, None) else limits,
        **_given(args, (*ASSESSING, "formula", "family")),
    )
    failed = [entry for entry in checked.entries if entry.error]
    if len(failed) == len(checked.entries) and len({entry.error for entry in failed}) == 1:
        raise ValueError(failed[0].error)
    remarks = checked.remarks if args.json else []
    if args.json and not all(entry.can_reject for entry in checked.entries):
        remarks.append(checked.conclusion)
    if args.report:
        from gofkit.checking.report import write_report

        args.report.parent.mkdir(parents=True, exist_ok=True)
        write_report(checked, args.report, title=args.file.name, command=_command(args))
        remarks.append(f"Wrote {args.report}")
    print(json.dumps([e.record() for e in checked.entries], indent=2) if args.json else checked, flush=True)
    sys.stderr.writelines(f"{remark}\n" for remark in remarks)
    if failed:
        causes = [f"{entry.title} was not assessed ({entry.error})" for entry in failed]
        raise ValueError(first_few(causes, 10))


def _labels(args: argparse.Namespace) -> list[str]:
    """The columns to read as text. A formula's own stay numbers, unless it calls them categories."""
    named: dict[str, bool] = {}  # by the formula, and whether as a factor
    if args.formula:
        from gofkit.assessment.regression.formula import named_in

        named = named_in(args.formula)
    if args.groups:
        named.setdefault(args.groups, True)
    return (args.by or []) + [name for name in named if named[name]]


def _given(args: argparse.Namespace, names: tuple[str, ...]) -> dict:
    return {name: value for name in names if (value := getattr(args, name)) is not None}


def _parameter(text: str) -> tuple[str, float]:
    name, _, value = text.partition("=")
    try:
        return name.strip(), float(value)
    except ValueError:
        raise ValueError(f"--known takes a name and a number, such as loc=0, not {text!r}") from None


def _command(args: argparse.Namespace) -> str:
    """The analysis as a colleague would repeat it, without this machine's folders."""
    words = ["gofkit", "check", args.file.name]
    for name, value in vars(args).items():
        flag = f"--{name.replace('_', '-')}"
        if name in ("handler", "file", "report", "json") or value is None or value is False:
            continue
        if value is True:
            words.append(flag)
        elif name == "bounds":
            words += [flag, *value]
        else:
            words += [f"{flag}={each}" for each in (value if isinstance(value, list) else [value])]
    return shlex.join(words)
