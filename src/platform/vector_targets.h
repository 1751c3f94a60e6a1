// The processors that get vector kernels. cmake/Kernels.cmake reads this too.
//
// The kernels count on the float unit for four rounding modes, subnormals, a single rounding of f64
// and the payloads of NaNs. Many processors lack one of these: WebAssembly has one mode, ARMv7's
// NEON flushes subnormals, x87 rounds twice, and RISC-V drops payloads. So a processor is listed
// only once its kernels give the digest in scripts/test-platforms. Every other one gets the scalar
// back end, which computes with integers.
#ifndef NUMCAST_PLATFORM_VECTOR_TARGETS_H_
#define NUMCAST_PLATFORM_VECTOR_TARGETS_H_

#if defined(__GNUC__) && __SIZEOF_POINTER__ == 8
#if defined(__x86_64__) && defined(__SSE2_MATH__)
#define NUMCAST_TARGET_X86_64
#elif defined(__AARCH64EL__) && defined(__ARM_NEON)
#define NUMCAST_TARGET_AARCH64
#elif defined(__s390x__)
#define NUMCAST_TARGET_S390X
#endif
#endif

#if defined(NUMCAST_TARGET_X86_64) || defined(NUMCAST_TARGET_AARCH64) || \
    defined(NUMCAST_TARGET_S390X)
#define NUMCAST_TARGET_HAS_KERNELS
#endif

#endif  // NUMCAST_PLATFORM_VECTOR_TARGETS_H_
