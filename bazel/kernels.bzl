"""The flags of cmake/Flags.cmake and cmake/Kernels.cmake.

`scripts/test-platforms bazel` checks that both builds compile the same files with the same flags.
"""

load("@rules_cc//cc:defs.bzl", "cc_library")

_AVX2 = ["-mavx2", "-mfma", "-mf16c", "-mpopcnt"]
_AVX512 = _AVX2 + ["-mavx512f", "-mavx512bw", "-mavx512cd", "-mavx512dq", "-mavx512vl"]
_X86_FLAGS = {
    "portable": [],
    "avx2": _AVX2,
    "avx512": _AVX512,
    "avx512vbmi": _AVX512 + ["-mavx512vbmi", "-mavx512bitalg", "-mavx512vpopcntdq"],
}

ISAS = _X86_FLAGS.keys()

# A flag, so that the headers of src/ stay off a parent's include path.
_INTERNAL_HEADERS = "-I" + (Label("//:core").workspace_root or ".") + "/src"
_MICROSOFT = ["/permissive-", "/utf-8", "/bigobj", "/D_CRT_SECURE_NO_WARNINGS"]
_EXACT = ["-fno-fast-math", "-ffp-contract=off"]

# Otherwise GCC vectorizes no loop of the scalar back end that selects a float.
_SCALAR_LOOPS = ["-fno-trapping-math"]

def library_flags(exceptions = False, kernels = False):
    return [_INTERNAL_HEADERS] + select({
        "//bazel:msvc": _MICROSOFT + ["/fp:precise", "/constexpr:steps10000000", "/wd4068"],
        "//bazel:clang_cl": _MICROSOFT + ["/clang:" + flag for flag in _EXACT],
        "//conditions:default": _EXACT + [
            "-fexceptions" if exceptions else "-fno-exceptions",
            "-ffunction-sections",
            "-fdata-sections",
            "-fvisibility=hidden",
            "-fvisibility-inlines-hidden",
        ] + ([] if kernels else _SCALAR_LOOPS),
    })

def kernel_library(name, isa, srcs):
    """The kernels for one instruction set. Their files are empty on a target that lacks it."""
    cc_library(
        name = name,
        srcs = srcs,
        copts = library_flags(kernels = True) + select({
            "//bazel:x86_64": _X86_FLAGS[isa],
            "//conditions:default": [],
        }) + select({
            "//bazel:msvc": [],
            "//bazel:clang_cl": ["/clang:-frounding-math"],
            "//bazel:wasm32": [],
            "//conditions:default": ["-frounding-math"],
        }),
        linkstatic = True,
        local_defines = ["NUMCAST_SIMD", "NUMCAST_SIMD_" + isa.upper()],
        deps = [":core"],
    )
