"""A draft as YAML, with its notes as comments."""

import textwrap
from collections.abc import Mapping
from typing import Any

import yaml

from physeval_model.drafting.notes import Notes

HEADINGS = {
    "format": "Drafted by `physeval init`. Paths are relative to this file.",
    "rate_hz": "The model's rate. Cameras that are slower have their own under `wire`.",
    "cameras": "T_link_optical is the optical frame in the link: x right, y down, z forward.",
    "grippers": "Finger joint = factor × opening in metres, plus its position when closed.",
    "wire": "The drivers' topics, names and units.",
}


class _Dumper(yaml.SafeDumper):
    """Only what is short goes on one line."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_mapping(self, tag: str, mapping: Any, flow_style: bool | None = None) -> yaml.MappingNode:
        return super().represent_mapping(tag, mapping, False if len(str(mapping)) > 70 else flow_style)


def commented(content: Mapping[str, Any], notes: Notes) -> str:
    blocks = []
    for key, value in content.items():
        said = [f"{'TO DO' if note.to_do else 'Guessed'}: {note.text}" for note in notes if note.key == key]
        printable = ("".join(filter(str.isprintable, text)) for text in [HEADINGS.get(key, ""), *said])
        lines = [f"# {line}\n" for text in printable for line in textwrap.wrap(text, 116, subsequent_indent="  ")]
        if value:
            style = None if isinstance(value, dict) else False
            lines.append(yaml.dump({key: value}, Dumper=_Dumper, sort_keys=False, default_flow_style=style, width=100))
        blocks.append("".join(lines))
    return "\n".join(filter(None, blocks))
