"""Exact, fast casts and quantization for NumPy, PyTorch and JAX.

>>> x = np.linspace(-1, 1, 64, dtype=np.float32)
>>> numcast.cast(x, "f8e4m3fn").dtype.name
'float8_e4m3fn'
>>> numcast.quantize(x, "nvfp4").dequantize("bf16").shape
(64,)
"""

from numcast import _core
from numcast._arithmetic import add, divide, fma, multiply, reciprocal, sqrt, subtract
from numcast._bits import (
    bitwise_and,
    bitwise_not,
    bitwise_or,
    bitwise_xor,
    count_leading_zeros,
    count_trailing_zeros,
    popcount,
    rotate_left,
    rotate_right,
    shift_left,
    shift_right_arithmetic,
    shift_right_logical,
)
from numcast._casts import cast
from numcast._comparisons import (
    equal,
    greater,
    greater_equal,
    isfinite,
    isinf,
    isnan,
    less,
    less_equal,
    not_equal,
    signbit,
    where,
)
from numcast._core import FRAMEWORKS, SCHEMES, TYPES
from numcast._elementwise import reduce
from numcast._files import FileInfo, TensorInfo, convert, info
from numcast._formats import FloatFormat
from numcast._importance import collect_importance
from numcast._kinds import Packed
from numcast._linear import dequantize_linear, quantize_linear
from numcast._quantization import (
    Loss,
    Quantized,
    Scheme,
    dequantize,
    measure_loss,
    quantize,
)
from numcast._round_trip import round_trip
from numcast._types import (
    FrameworkDtype,
    TypeInfo,
    backend,
    common_type,
    from_framework,
    keeps_every_value,
    numpy_dtype,
    onnx_cast_options,
    to_framework,
    type_info,
    type_name,
)

__version__: str = _core.VERSION
__all__ = [
    "FRAMEWORKS",
    "FileInfo",
    "FloatFormat",
    "FrameworkDtype",
    "Loss",
    "Packed",
    "Quantized",
    "SCHEMES",
    "Scheme",
    "TYPES",
    "TensorInfo",
    "TypeInfo",
    "add",
    "backend",
    "bitwise_and",
    "bitwise_not",
    "bitwise_or",
    "bitwise_xor",
    "cast",
    "collect_importance",
    "common_type",
    "convert",
    "count_leading_zeros",
    "count_trailing_zeros",
    "dequantize",
    "dequantize_linear",
    "divide",
    "equal",
    "fma",
    "from_framework",
    "greater",
    "greater_equal",
    "info",
    "isfinite",
    "isinf",
    "isnan",
    "keeps_every_value",
    "less",
    "less_equal",
    "measure_loss",
    "multiply",
    "not_equal",
    "numpy_dtype",
    "onnx_cast_options",
    "popcount",
    "quantize",
    "quantize_linear",
    "reciprocal",
    "reduce",
    "rotate_left",
    "rotate_right",
    "round_trip",
    "shift_left",
    "shift_right_arithmetic",
    "shift_right_logical",
    "signbit",
    "sqrt",
    "subtract",
    "to_framework",
    "type_info",
    "type_name",
    "where",
]

# Pickles and help then name no private module.
for _class in (
    FileInfo,
    FloatFormat,
    FrameworkDtype,
    Loss,
    Packed,
    Quantized,
    Scheme,
    TensorInfo,
    TypeInfo,
):
    _class.__module__ = __name__
