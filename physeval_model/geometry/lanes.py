"""Sixteen numbers that a kernel works on at once: float32, int32 or bool.

LLVM maps them to whatever vector registers the CPU has. Operators work lane by lane, and a plain number beside lanes
stands in every lane.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

WIDTH = 16

Lanes: TypeAlias = Any
"""They exist only inside kernels."""

intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic
"""Numba's own annotation keeps the first parameter, which callers do not pass."""


class LanesType(types.Type):
    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


FLOATS, INTS, MASK = map(LanesType, (types.float32, types.int32, types.boolean))
WORD = ir.IntType(32)


@register_model(LanesType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: LanesType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), WIDTH))


def call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), arguments)


def as_lanes(context: Any, builder: ir.IRBuilder, value: ir.Value, given: types.Type, kind: LanesType) -> ir.Value:
    if isinstance(given, LanesType):
        return value
    empty = context.get_value_type(kind)(ir.Undefined)
    first = builder.insert_element(empty, context.cast(builder, value, given, kind.dtype), WORD(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(WORD, WIDTH)(None))


def _shared(*given: types.Type) -> LanesType | None:
    kinds = {kind for kind in given if isinstance(kind, LanesType)}
    return kinds.pop() if len(kinds) == 1 else None


def _operator(names: str, emit: Callable[..., ir.Value], result: LanesType | None = None) -> None:
    def typer(left: types.Type, right: types.Type) -> LanesType | None:
        return _shared(left, right) and (result or _shared(left, right))

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        kind: Any = _shared(*signature.args)
        both = (as_lanes(context, builder, *pair, kind) for pair in zip(values, signature.args, strict=True))
        return emit(builder, kind == FLOATS, *both)

    for name in names.split():
        type_callable(getattr(operator, name))(lambda _: typer)
        for pair in (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType):
            lower_builtin(getattr(operator, name), *pair)(lower)


def _compare(sign: str) -> Callable[..., ir.Value]:
    return lambda builder, real, a, b: (builder.fcmp_ordered if real else builder.icmp_signed)(sign, a, b)


_operator("add iadd", lambda builder, real, a, b: (builder.fadd if real else builder.add)(a, b))
_operator("sub isub", lambda builder, real, a, b: (builder.fsub if real else builder.sub)(a, b))
_operator("mul imul", lambda builder, real, a, b: (builder.fmul if real else builder.mul)(a, b))
_operator("truediv", lambda builder, _, a, b: builder.fdiv(a, b))
_operator("and_ iand", lambda builder, _, a, b: builder.and_(a, b))
_operator("or_ ior", lambda builder, _, a, b: builder.or_(a, b))
_operator("lshift", lambda builder, _, a, b: builder.shl(a, b))
_operator("rshift", lambda builder, _, a, b: builder.lshr(a, b))
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _operator(_name, _compare(_sign), MASK)


def _function(emit: Callable[..., ir.Value], result: types.Type, *given: types.Type, kind: Any = FLOATS) -> tuple:
    """The signature and the code of a function whose plain numbers become lanes of `kind`."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list[ir.Value]) -> ir.Value:
        return emit(builder, *(as_lanes(context, builder, *pair, kind) for pair in zip(values, given, strict=True)))

    return result(*given), lower


def _llvm(name: str) -> Callable[..., ir.Value]:
    return lambda builder, *values: call(builder, f"{name}.v{WIDTH}f32", values[0].type, *values)


def _choose(sign: str) -> Callable[..., ir.Value]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(sign, a, b), a, b)


def _fold(sign: str) -> Callable[..., ir.Value]:
    def emit(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
        for step in 8, 4, 2, 1:
            partners = ir.VectorType(WORD, WIDTH)([lane ^ step for lane in range(WIDTH)])
            value = _choose(sign)(builder, value, builder.shuffle_vector(value, value, partners))
        return builder.extract_element(value, WORD(0))

    return emit


@intrinsic
def indices(_: Any) -> Lanes:
    """0 to 15."""
    return _function(lambda _: ir.VectorType(WORD, WIDTH)(list(range(WIDTH))), INTS)


@intrinsic
def floats(_: Any, value: Any) -> Lanes:
    """Of integer lanes, or of one number."""
    real = ir.VectorType(ir.FloatType(), WIDTH)
    return _function(lambda builder, a: builder.sitofp(a, real) if value == INTS else a, FLOATS, value)


@intrinsic
def ints(_: Any, value: Any) -> Lanes:
    """Rounded towards zero. The lanes must be finite, and fit."""
    return _function(lambda builder, a: builder.fptosi(a, ir.VectorType(WORD, WIDTH)), INTS, value)


@intrinsic
def where(_: Any, mask: Any, yes: Any, no: Any) -> Lanes:
    """Between two plain numbers, the first says whether they are floats."""
    kind = _shared(yes, no) or (FLOATS if isinstance(yes, types.Float) else INTS)
    return _function(lambda builder, *values: builder.select(*values), kind, mask, yes, no, kind=kind)


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Lanes:
    """`b` where either is NaN, and so has `maximum`."""
    return _function(_choose("<"), FLOATS, a, b)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Lanes:
    return _function(_choose(">"), FLOATS, a, b)


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Lanes:
    """a × b + c. The compiler does not reorder it, so equal numbers give equal results wherever it is used."""
    return _function(_llvm("fmuladd"), FLOATS, a, b, c)


@intrinsic
def absolute(_: Any, value: Any) -> Lanes:
    return _function(_llvm("fabs"), FLOATS, value)


@intrinsic
def root(_: Any, value: Any) -> Lanes:
    return _function(_llvm("sqrt"), FLOATS, value)


@intrinsic
def floor(_: Any, value: Any) -> Lanes:
    return _function(_llvm("floor"), FLOATS, value)


@intrinsic
def ceiling(_: Any, value: Any) -> Lanes:
    return _function(_llvm("ceil"), FLOATS, value)


@intrinsic
def least(_: Any, value: Any) -> Any:
    return _function(_fold("<"), types.float32, value)


@intrinsic
def greatest(_: Any, value: Any) -> Any:
    return _function(_fold(">"), types.float32, value)


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """An integer with a bit for each lane, which is 0 if none is true."""
    return _function(lambda b, a: b.zext(b.bitcast(a, ir.IntType(WIDTH)), ir.IntType(64)), types.int64, mask)


@intrinsic
def lowest_bit(_: Any, number: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, values: builder.cttz(values[0], cgutils.false_bit)
