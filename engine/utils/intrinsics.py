"""LLVM intrinsics for numba kernels."""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic


@intrinsic
def copy_bytes(_typing: Any, target: Any, target_offset: Any, source: Any, source_offset: Any, byte_count: Any) -> Any:
    """C's memcpy, with offsets in bytes. A numba slice assignment costs far more than a short copy."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        count, addresses = arguments[4], []
        for argument_index in (0, 2):
            array_type, offset = signature.args[argument_index], arguments[argument_index + 1]
            array = context.make_array(array_type)(context, builder, arguments[argument_index])
            if context.enable_boundscheck and array_type.layout == "C":
                last_offset = builder.add(offset, builder.sub(count, count.type(1)))
                for index in (offset, last_offset):
                    cgutils.do_boundscheck(context, builder, index, builder.mul(array.nitems, array.itemsize))
            addresses.append(builder.gep(builder.bitcast(array.data, cgutils.voidptr_t), [offset]))
        cgutils.raw_memcpy(builder, *addresses, count, 1)

    return numba.void(target, numba.intp, source, numba.intp, numba.intp), generate_code


@intrinsic
def prefetch_byte(_typing: Any, array: Any, offset: Any) -> Any:
    """Prefetch the cache line at `offset` bytes into `array`. It cannot fault, even out of bounds."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        read_access, max_locality, data_cache = map(cgutils.int32_t, (0, 3, 1))
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(function, [builder.gep(data, [arguments[1]]), read_access, max_locality, data_cache])

    return numba.void(array, numba.intp), generate_code
