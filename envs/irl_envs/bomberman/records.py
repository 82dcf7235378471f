"""Records that last until the kernel that made them returns. For use in kernels only.

`np.empty(1, dtype)[0]` will not do there: numba's records do not keep their array alive, so that
record would point at freed memory.
"""

from typing import Any

from numba.core import cgutils, types
from numba.extending import intrinsic

_ALIGNMENT = 16


def _on_stack(context: Any, builder: Any, kind: Any) -> Any:
    with builder.goto_entry_block():  # once, even if the call is in a loop
        pointer = builder.alloca(context.get_data_type(kind))
    pointer.align = _ALIGNMENT
    return pointer


def _new_record(_: Any, dtype: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _on_stack(context, builder, signature.return_type)

    return dtype.dtype(dtype), generate


def _copy_of(_: Any, record: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        copy = _on_stack(context, builder, record)
        size = context.get_constant(types.intp, record.size)
        cgutils.raw_memcpy(builder, copy, arguments[0], size, 1)
        return copy

    return record(record), generate


new_record: Any = intrinsic(_new_record)  # (dtype) -> a record with any contents
copy_of: Any = intrinsic(_copy_of)  # (record) -> a copy
