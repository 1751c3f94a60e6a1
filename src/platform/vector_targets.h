// The processors that get vector kernels. The preprocessor decides this, so that each slice of a
// universal binary gets its own. cmake/Kernels.cmake reads it too.
//
// The kernels count on the float unit for subnormals, a single rounding of f64 and, except in
// WebAssembly, four rounding modes and the payloads of NaNs. Many processors lack one of these:
// ARMv7's NEON flushes subnormals, x87 rounds twice, and RISC-V drops payloads. So a processor is
// listed only once its kernels give the digest in scripts/test-platforms. Every other one gets the
// scalar back end, which computes with integers.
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

#endif  // NUMCAST_PLATFORM_VECTOR_TARGETS_H_
