"""A notebook's parameters, and the values typed for them.

papermill only warns about a mistyped name and leaves `[5,6]` or `false` as text, so both are settled here.
"""

import ast
import json
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from gofkit.names import unknown

MAX_RUNS = 1000
WORDS = {"true": True, "false": False, "none": None, "null": None}
# One item of a list: commas inside quotes, brackets or parentheses do not end it.
ITEM = re.compile(r"""(?:"[^"]*"|'[^']*'|\[[^\]]*\]|\([^)]*\)|[^,])+""")


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: str  # the annotation, such as "int | None" or "list[float]"
    default: Any
    meaning: str

    def read(self, text: str) -> Any:
        value = parse(f"[{text}]" if "list" in self.kind and len(items(text)) > 1 else text)
        try:
            return conform(value, self.kind)
        except TypeError:
            hint = ""
            if "list" not in self.kind and len(several := items(text.strip("[]"))) > 1:
                hint = f" To try several values, use --sweep {self.name}={','.join(several)}."
            elif "str" in self.kind:
                hint = " Text that looks like another type goes in quotes."
            raise ValueError(f"{self.name} takes {self.kind}, not {value!r}.{hint}") from None


def declared(notebook: Path) -> dict[str, Parameter]:
    """Each `name: type = default  # meaning` of the cell tagged `parameters`."""
    try:
        cells = json.loads(notebook.read_bytes())["cells"]
        tagged = [cell for cell in cells if "parameters" in cell["metadata"].get("tags", [])]
        source = "".join(tagged[0]["source"]) if tagged else ""
        assignments = [
            node for node in ast.parse(source).body if isinstance(node, ast.Assign | ast.AnnAssign)
        ]
        return {each.name: each for each in (_parameter(node, source) for node in assignments)}
    except (ValueError, KeyError, SyntaxError) as error:
        raise ValueError(
            f"Cannot read the parameters of {notebook.name}, whose defaults must be plain values: {error}"
        ) from None


def _parameter(node: ast.Assign | ast.AnnAssign, source: str) -> Parameter:
    default = ast.literal_eval(node.value) if node.value else None
    if isinstance(node, ast.AnnAssign):
        name, kind = ast.unparse(node.target), ast.unparse(node.annotation)
    else:
        name, kind = ast.unparse(node.targets[0]), "object" if default is None else type(default).__name__
    comment = source.encode().splitlines()[(node.end_lineno or 1) - 1][node.end_col_offset :]
    return Parameter(name, kind, default, comment.decode().strip(" #"))


def items(text: str) -> list[str]:
    return [item.strip() for item in ITEM.findall(text) if item.strip()]


def parse(text: str) -> Any:
    """The value that the text looks like. Words need no quotes."""
    text = text.strip()
    if text.startswith("[") and text.endswith("]"):
        return [parse(item) for item in items(text[1:-1])]
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return text[1:-1]
    if re.fullmatch(r"[+-]?\d+(_\d+)*", text):
        return int(text)
    if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", text):
        return float(text)
    return WORDS.get(text.lower(), text)


def conform(value: Any, kind: str) -> Any:
    """The value as the annotated type: 1e3 is a whole number, 2 a float, and one item a list of one."""
    for option in re.split(r" \| (?![^\[]*\])", kind):
        if option in ("object", "None" if value is None else type(value).__name__):
            return value
        if option == "float" and type(value) is int:
            return float(value)
        if option == "int" and type(value) is float and value.is_integer():
            return int(value)
        if value is not None and (listed := re.fullmatch(r"list(?:\[(.+)\])?", option)):
            values = value if isinstance(value, list) else [value]
            return [conform(item, listed[1] or "object") for item in values]
    raise TypeError(kind)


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
        if sweeps and len(values) == 1 and "list" not in parameters[name].kind:
            values = items(value.removeprefix("[").removesuffix("]"))
        if not any(values):
            raise ValueError(f"{name} needs a value, as in {name}={parameters[name].default}.")
        choices[name] = [parameters[name].read(each) for each in values]
    if (runs := math.prod(map(len, choices.values()))) > MAX_RUNS:
        raise ValueError(f"That sweep has {runs:,} runs, and the limit is {MAX_RUNS:,}.")
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]
