"""PyYAML's safe loader, less the ways in which it misreads what people type, and with limits."""

import math
import re
from typing import Any

import yaml

MOST_BYTES = 2**20
MOST_VALUES = 50_000
MOST_DEPTH = 50

_TEXT, _BOOL, _INT, _FLOAT = (f"tag:yaml.org,2002:{name}" for name in ("str", "bool", "int", "float"))
_MISREAD = (_INT, _FLOAT, "tag:yaml.org,2002:timestamp", "tag:yaml.org,2002:value")
_NUMBERS = {
    _INT: re.compile(r"[-+]?(0|[1-9]\d{0,29}|[1-9]\d{0,2}(_\d{3}){1,9}|0x[\da-fA-F]{1,16})", re.ASCII),
    _FLOAT: re.compile(
        r"[-+]?((\d+\.\d*|\.\d+)([eE][-+]?\d+)?|\d+[eE][-+]?\d\d?|\.(inf|Inf|INF))|\.(nan|NaN|NAN)", re.ASCII
    ),
}
_NO_CHARACTER = re.compile(r"[\x00\ud800-\udfff]")


class Refusal(yaml.MarkedYAMLError):
    """Valid YAML that is not taken."""


class Numeral(str):
    """A number that Python would spell otherwise, such as 1.10 or 1e-4. A name keeps it, and a float field reads it."""


def with_numbers(content: Any) -> Any:
    """For a part of a file that has no schema to say which of the two a `Numeral` is."""
    if isinstance(content, dict):
        return {key: with_numbers(value) for key, value in content.items()}
    if isinstance(content, list):
        return list(map(with_numbers, content))
    return float(content) if isinstance(content, Numeral) else content


class Loader(yaml.SafeLoader):
    _depth = _values = _characters = 0

    def resolve(self, kind: type, value: Any, implicit: Any) -> str:
        """To YAML 1.1, the checkpoint 010000 is 4096, the run 20260501_1200 is a number, and 1e-4 is text."""
        tag = super().resolve(kind, value, implicit)
        if kind is not yaml.ScalarNode or not implicit[0]:
            return tag
        number = next((name for name, spelling in _NUMBERS.items() if spelling.fullmatch(value)), None)
        return number or (_TEXT if tag in _MISREAD else tag)

    def scan_flow_scalar(self, style: str) -> Any:
        try:
            return super().scan_flow_scalar(style)
        except (ValueError, OverflowError) as error:
            raise Refusal(problem="an escape \\U is no character", problem_mark=self.get_mark()) from error

    def compose_node(self, parent: yaml.Node | None, index: Any) -> Any:
        event = self.peek_event()
        self._depth += 1
        self._count(getattr(event, "value", ""), self._depth, event.start_mark)
        node = super().compose_node(parent, index)
        if isinstance(event, yaml.AliasEvent):
            self._count_again(node, self._depth, event.start_mark)
        self._depth -= 1
        return node

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """PyYAML lets the last of two equal keys win, which would drop a pasted camera or joint without a word."""
        node, seen = super().compose_mapping_node(anchor), set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise Refusal(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
            seen.add(key.value)
            # Keys are names, such as `on` and `1.10`.
            if key.tag in (_BOOL, _FLOAT):
                key.tag = _TEXT
        return node

    def construct_float(self, node: yaml.ScalarNode) -> float | Numeral:
        number = self.construct_yaml_float(node)
        return Numeral(node.value) if math.isfinite(number) and str(number) != node.value else number

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError) as error:  # what a wrong tag, as in `!!int a`, raises
            raise Refusal(problem=f"this is no {node.tag.rpartition(':')[2]}", problem_mark=node.start_mark) from error

    def _count_again(self, node: Any, depth: int, mark: Any) -> None:
        """Whatever reads the content later will visit all that an alias stands for."""
        if node.end_mark is None:
            raise Refusal(problem="an alias is inside its own anchor", problem_mark=mark)
        if isinstance(node, yaml.ScalarNode):
            return self._count(node.value, depth, mark)
        self._count("", depth, mark)
        for item in node.value:
            for child in item if isinstance(item, tuple) else (item,):
                self._count_again(child, depth + 1, mark)

    def _count(self, text: str, depth: int, mark: Any) -> None:
        self._values, self._characters = self._values + 1, self._characters + len(text)
        if depth > MOST_DEPTH:
            problem = f"it is nested more than {MOST_DEPTH} deep, which is the limit"
        elif self._values > MOST_VALUES or self._characters > MOST_BYTES:
            size = f"{MOST_VALUES:,} values or {MOST_BYTES / 2**20:g} MB"
            problem = f"with its aliases expanded it has more than {size}, which is the limit"
        elif "\ufffd" in text:
            problem = f"{text[:40]!r} is not UTF-8, in which the file must be saved"
        elif _NO_CHARACTER.search(text):
            problem = f"{text[:40]!r} has an escape that is no character; a path needs single quotes"
        else:
            return
        raise Refusal(problem=problem, problem_mark=mark)


Loader.add_constructor(_FLOAT, Loader.construct_float)
