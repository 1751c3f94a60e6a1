// The processors that get vector kernels. The preprocessor decides this, so that each slice of a
// universal binary gets its own. cmake/Kernels.cmake reads it too.
//
// The kernels count on the float unit for subnormals, a single rounding of f64 and, except in
// WebAssembly, four rounding modes and the payloads of NaNs. Many processors lack one of these:
// ARMv7's NEON flushes subnormals, x87 rounds twice, and RISC-V drops payloads. So a processor is
// listed only once its kernels give the digest in scripts/test-platforms. Every other one gets the
// scalar back end.
#ifndef NUMCAST_PLATFORM_VECTOR_TARGETS_H_
#define NUMCAST_PLATFORM_VECTOR_TARGETS_H_

#if defined(__wasm_simd128__)
#define NUMCAST_TARGET_WASM
#elif (defined(__GNUC__) || defined(__clang__)) && __SIZEOF_POINTER__ == 8
#if defined(__x86_64__) && defined(__SSE2_MATH__) && !defined(_M_ARM64EC)
#define NUMCAST_TARGET_X86_64
#elif defined(__AARCH64EL__) && defined(__ARM_NEON)
#define NUMCAST_TARGET_AARCH64
#elif defined(__s390x__)
#define NUMCAST_TARGET_S390X
#endif
#endif

#if defined(NUMCAST_TARGET_X86_64) || defined(NUMCAST_TARGET_AARCH64) || \
    defined(NUMCAST_TARGET_S390X) || defined(NUMCAST_TARGET_WASM)
#define NUMCAST_TARGET_HAS_KERNELS
#endif

// The scalar back end asks less of the float unit: subnormals and a single rounding to nearest, in
// f32 and f64. These processors have that. On the others, such as x87, it computes with integers.
#if defined(NUMCAST_TARGET_HAS_KERNELS) || defined(__wasm__) || defined(_M_X64) || \
    defined(_M_ARM64) || (defined(__riscv_flen) && __riscv_flen >= 64) ||          \
    defined(__powerpc64__) || (defined(__arm__) && defined(__ARM_FP) && (__ARM_FP & 8) != 0)
#define NUMCAST_TARGET_HAS_IEEE_FLOATS
#endif

// The build defines NUMCAST_WITH_ISA for each instruction set that it compiles the kernels for.
#if defined(NUMCAST_TARGET_HAS_KERNELS) && defined(NUMCAST_WITH_PORTABLE)
#define NUMCAST_BUILT_PORTABLE
#endif
#if defined(NUMCAST_TARGET_X86_64) && defined(NUMCAST_WITH_AVX2)
#define NUMCAST_BUILT_AVX2
#endif
#if defined(NUMCAST_TARGET_X86_64) && defined(NUMCAST_WITH_AVX512)
#define NUMCAST_BUILT_AVX512
#endif

// In those compilations it defines NUMCAST_SIMD and NUMCAST_SIMD_ISA. A kernel's file is empty for
// a set that the target lacks.
#if defined(NUMCAST_TARGET_X86_64) || \
    (defined(NUMCAST_TARGET_HAS_KERNELS) && defined(NUMCAST_SIMD_PORTABLE))
#define NUMCAST_COMPILES_KERNELS
#endif
// Some of those files are compiled once more without NUMCAST_SIMD, for the scalar back end.
#if defined(NUMCAST_SIMD) ? defined(NUMCAST_COMPILES_KERNELS) \
                          : defined(NUMCAST_TARGET_HAS_IEEE_FLOATS)
#define NUMCAST_COMPILES_LANES
#endif

#endif  // NUMCAST_PLATFORM_VECTOR_TARGETS_H_
