// Compiler annotations shared by numcast's headers. They are not part of the API.
#ifndef NUMCAST_MACROS_H_
#define NUMCAST_MACROS_H_

// Callable from host code and from CUDA and HIP kernels. SYCL needs no annotation.
#if defined(__CUDACC__) || defined(__HIP__)
#define NUMCAST_HOST_DEVICE __attribute__((host)) __attribute__((device))
#else
#define NUMCAST_HOST_DEVICE
#endif

// The scalar routines take formats as arguments; inlining folds them into constants.
#if defined(__GNUC__)
#define NUMCAST_ALWAYS_INLINE __attribute__((always_inline)) inline
#define NUMCAST_EXPORT __attribute__((visibility("default")))
#else
#define NUMCAST_ALWAYS_INLINE inline
#define NUMCAST_EXPORT
#endif

#define NUMCAST_SCALAR NUMCAST_HOST_DEVICE NUMCAST_ALWAYS_INLINE constexpr

#endif  // NUMCAST_MACROS_H_
