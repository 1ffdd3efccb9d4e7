"""Moving lanes to and from contiguous arrays, which are indexed as if flat, with no check of the bounds."""

from typing import Any

from llvmlite import ir
from numba import types

from physeval_model.geometry.lanes import FLOATS, INTS, MASK, WIDTH, WORD, Lanes, LanesType, as_lanes, call, intrinsic


def _kind(array: types.Array) -> LanesType:
    if array.layout != "C" or array.dtype not in (types.float32, types.int32, types.uint32):
        raise TypeError(f"Lanes need a contiguous array of 32-bit numbers, not {array}.")
    return FLOATS if array.dtype == types.float32 else INTS


def _address(context: Any, builder: ir.IRBuilder, array: types.Array, values: list, pointee: ir.Type) -> ir.Value:
    data = context.make_array(array)(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), pointee.as_pointer())


def _suffix(kind: LanesType) -> str:
    return f"v{WIDTH}{'f32' if kind == FLOATS else 'i32'}.p0"


@intrinsic
def item(_: Any, array: Any, at: Any) -> Any:
    """One number. Unlike `array[at]`, it spends nothing on negative indices."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
        return builder.load(_address(context, builder, array, values, context.get_data_type(array.dtype)))

    return array.dtype(array, types.int64), lower


@intrinsic
def load(_: Any, array: Any, at: Any) -> Lanes:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
        return builder.load(_address(context, builder, array, values, context.get_value_type(_kind(array))), align=4)

    return _kind(array)(array, types.int64), lower


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Have the cache fetch what will soon be loaded. It may lie outside the array."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> None:
        address = _address(context, builder, array, values, ir.IntType(8))
        reading, nearest_cache, data = WORD(0), WORD(3), WORD(1)
        call(builder, "prefetch.p0", ir.VoidType(), address, reading, nearest_cache, data)

    return types.none(array, types.int64), lower


@intrinsic
def store(_: Any, array: Any, at: Any, value: Any) -> Any:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> None:
        lanes = as_lanes(context, builder, values[2], value, _kind(array))
        builder.store(lanes, _address(context, builder, array, values, lanes.type), align=4)

    return types.none(array, types.int64, value), lower


@intrinsic
def load_where(_: Any, array: Any, at: Any, mask: Any) -> Lanes:
    """The other lanes are 0, and may lie outside the array."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
        vector = context.get_value_type(_kind(array))
        address = _address(context, builder, array, values, vector)
        return call(builder, f"masked.load.{_suffix(_kind(array))}", vector, address, WORD(4), values[2], vector(None))

    return _kind(array)(array, types.int64, MASK), lower


@intrinsic
def store_where(_: Any, array: Any, at: Any, value: Any, mask: Any) -> Any:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> None:
        lanes = as_lanes(context, builder, values[2], value, _kind(array))
        address = _address(context, builder, array, values, lanes.type)
        call(builder, f"masked.store.{_suffix(_kind(array))}", ir.VoidType(), lanes, address, WORD(4), values[3])

    return types.none(array, types.int64, value, MASK), lower


@intrinsic
def gather_pairs(_: Any, array: Any, at: Any) -> Lanes:
    """`array[at]` and `array[at + 1]` for each lane of `at`, read as one. The array is of int16 or of 32-bit words."""
    size = array.dtype.bitwidth

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: list) -> ir.Value:
        pair, words = ir.IntType(2 * size), ir.VectorType(WORD, WIDTH)
        pairs = ir.VectorType(pair, WIDTH)(ir.Undefined)
        for lane in map(WORD, range(WIDTH)):
            index = builder.zext(builder.extract_element(values[1], lane), ir.IntType(64))
            address = _address(context, builder, array, [values[0], index], pair)
            pairs = builder.insert_element(pairs, builder.load(address, align=size // 8), lane)
        halves = [pairs, builder.lshr(pairs, pairs.type([size] * WIDTH))]
        halves = [builder.trunc(half, ir.VectorType(ir.IntType(size), WIDTH)) for half in halves]
        return context.make_tuple(builder, signature.return_type, [builder.sext(half, words) for half in halves])

    return types.UniTuple(INTS, 2)(array, INTS), lower
