"""A notebook's parameters, and the values typed for them.

papermill only warns about a mistyped name and leaves `[5,6]` or `false` as text, so both are settled here.
"""

import ast
import json
import math
import re
import typing
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from types import UnionType
from typing import Any

from gofkit.names import unknown

MAX_RUNS = 1000  # an hour or more of notebooks; a larger sweep is probably a typing mistake
WORDS = {"true": True, "false": False, "none": None, "null": None}
# One item of a list: commas inside quotes, brackets or parentheses do not end it.
ITEM = re.compile(r"""(?:"[^"]*"|'[^']*'|\[[^\]]*\]|\([^)]*\)|[^,])+""")


@dataclass(frozen=True)
class Parameter:
    name: str
    annotation: str  # such as "int | None" or "list[float]"
    default: Any
    meaning: str

    def read(self, text: str) -> Any:
        """The value typed. If the parameter's comment mentions `gofkit.alternatives`, names are checked."""
        value = parse(f"[{text}]" if "list" in self.annotation.lower() and len(items(text)) > 1 else text)
        if "gofkit.alternatives" in self.meaning:
            from gofkit.alternatives import ALTERNATIVES

            for name in value if isinstance(value, list) else [value]:
                if isinstance(name, str) and name not in ALTERNATIVES:
                    raise unknown("alternative", name, ALTERNATIVES)
        try:  # The annotation is code of the notebook that is about to run, so it is safe to evaluate.
            return conform(value, eval(self.annotation, vars(typing) | {"typing": typing}))
        except NameError:  # a type that the notebook imports, such as Path, is the notebook's to check
            return value
        except TypeError:
            advice = "Use --sweep to try several values, and quotes for text that looks like another type."
            raise ValueError(f"{self.name} takes {self.annotation}, not {value!r}. {advice}") from None


def declared(notebook: Path) -> dict[str, Parameter]:
    """Each `name: type = default  # meaning` of the cell tagged `parameters`."""
    try:
        cells = json.loads(notebook.read_bytes())["cells"]
        tagged = [cell for cell in cells if "parameters" in cell["metadata"].get("tags", [])]
        code = "".join(tagged[0]["source"]) if tagged else ""
        assignments = [node for node in ast.parse(code).body if isinstance(node, ast.Assign | ast.AnnAssign)]
        return {each.name: each for each in (_parameter(node, code) for node in assignments)}
    except (ValueError, KeyError, TypeError, SyntaxError) as error:
        problem = f"{notebook.name} is damaged, or a default in its parameters cell is not a plain value"
        raise ValueError(f"{problem}: {error}") from None


def _parameter(node: ast.Assign | ast.AnnAssign, code: str) -> Parameter:
    default, last = ast.literal_eval(node.value) if node.value else None, node.value or node
    after_default = code.encode().splitlines()[(last.end_lineno or 1) - 1][last.end_col_offset :]
    meaning = after_default.decode().partition("#")[2].strip()
    if isinstance(node, ast.AnnAssign):
        return Parameter(ast.unparse(node.target), ast.unparse(node.annotation), default, meaning)
    annotation = "object" if default is None else type(default).__name__
    return Parameter(ast.unparse(node.targets[0]), annotation, default, meaning)


def items(text: str) -> list[str]:
    return [item.strip() for item in ITEM.findall(text) if item.strip()]


def parse(text: str) -> Any:
    """The value that the text looks like. Words need no quotes."""
    text = text.strip()
    if text.startswith("[") and text.endswith("]"):
        return [parse(item) for item in items(text[1:-1])]
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return text[1:-1]
    if any(map(str.isdigit, text)):  # "nan" and "inf" stay words
        for number in (int, float):
            with suppress(ValueError):
                return number(text)
    return WORDS.get(text.lower(), text)


def conform(value: Any, wanted: Any) -> Any:
    """The value as the wanted type: 1e3 is a whole number, 2 a float, and one item a list of one."""
    is_union = typing.get_origin(wanted) in (UnionType, typing.Union)
    options = typing.get_args(wanted) if is_union else [wanted]
    if {object, Any, type(value)} & {*options}:
        return value
    for option in options:
        if option in (int, float) and type(value) in (int, float) and (option is float or value % 1 == 0):
            return option(value)
        if value is not None and list in (option, typing.get_origin(option)):
            [item_type] = typing.get_args(option) or [object]
            return [conform(item, item_type) for item in (value if isinstance(value, list) else [value])]
    raise TypeError(wanted)


def settings(notebook: Path, fixed: Iterable[str], swept: Iterable[str] = ()) -> list[dict[str, Any]]:
    """The values for each run, from `name=value` texts and from every combination of `name=a,b,c` texts."""
    parameters = declared(notebook)
    choices: dict[str, list[Any]] = {}
    for text, sweeps in [*((text, False) for text in fixed), *((text, True) for text in swept)]:
        name, _, value = (part.strip() for part in text.partition("="))
        if name not in parameters:
            raise unknown("parameter", name, parameters)
        if name in choices:
            raise ValueError(f"{name} is given twice. To try several values, use --sweep {name}=A,B.")
        values = items(value) if sweeps else [value]
        if not any(values):
            raise ValueError(f"{name} needs a value, as in {name}={parameters[name].default}.")
        choices[name] = [parameters[name].read(each) for each in values]
    if (runs := math.prod(map(len, choices.values()))) > MAX_RUNS:
        raise ValueError(f"That sweep has {runs:,} runs, and the limit is {MAX_RUNS:,}.")
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]
