"""Messages as a bag holds them: their bytes, and the definitions by which Foxglove reads those."""

import array
import importlib
import threading
from functools import cache
from typing import Any

import numpy as np
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosidl_parser import definition as idl

TYPES = get_typestore(Stores.ROS2_JAZZY)
BASIC_NAMES = {"boolean": "bool", "octet": "byte", "float": "float32", "double": "float64"}
_LOCK = threading.RLock()


def serialised(message: Any) -> tuple[str, bytes]:
    """The type's name and the bytes, of an rclpy message or one made from `TYPES`.

    By rosbags: after an empty array of floats, rclpy leaves spare bytes that make strict readers refuse the bag.
    """
    plain = _plain(message)
    return plain.__msgtype__, bytes(TYPES.serialize_cdr(plain, plain.__msgtype__))


def _plain(value: Any) -> Any:
    if hasattr(value, "SLOT_TYPES"):
        name, fields = _known(value.__class__)
        return TYPES.types[name](*(_plain(getattr(value, field)) for field in fields))
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, bytes):
        return int.from_bytes(value, "little", signed=True)
    return np.asarray(value) if isinstance(value, array.array) else value


@cache
def _known(kind: Any) -> tuple[str, tuple[str, ...]]:
    """The definition comes from the class: the .msg file can be found only through a sourced workspace."""
    name, fields = f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}", kind.get_fields_and_field_types()
    with _LOCK:
        if name not in TYPES.types:
            lines = [f"{_spelled(slot)} {field}" for field, slot in zip(fields, kind.SLOT_TYPES, strict=True)]
            TYPES.register(get_types_from_msg("\n".join(lines), name))
    return name, tuple(fields)


def _spelled(slot: idl.AbstractType) -> str:
    if isinstance(slot, idl.AbstractNestedType):
        return f"{_spelled(slot.value_type)}[{slot.size if isinstance(slot, idl.Array) else ''}]"
    if isinstance(slot, idl.NamespacedType):
        return _known(getattr(importlib.import_module(".".join(slot.namespaces)), slot.name))[0]
    return "string" if isinstance(slot, idl.AbstractString) else BASIC_NAMES.get(slot.typename, slot.typename)
