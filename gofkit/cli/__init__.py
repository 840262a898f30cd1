"""The `gofkit` command. Each module here adds its commands, and imports the library only when one runs."""

import argparse
import os
import sys
from collections.abc import Sequence

from gofkit.cli import check, compendium, course


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="gofkit", description="Does my data fit this model, and where not?")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (check, compendium, course):
        module.add_commands(commands)
    args = parser.parse_args((sys.argv[1:] if argv is None else argv) or ["--help"])
    try:
        return args.handler(args) or 0
    except BrokenPipeError:  # The reader has seen enough, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (ValueError, OSError) as error:
        print(f"gofkit: {' '.join(str(error).split())}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("gofkit: interrupted", file=sys.stderr)
        return 130
