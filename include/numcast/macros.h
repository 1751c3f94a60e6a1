// Compiler annotations shared by numcast's headers. They are not part of the API.
#ifndef NUMCAST_MACROS_H_
#define NUMCAST_MACROS_H_

// Callable from host code and from CUDA and HIP kernels. SYCL needs no annotation.
#if defined(__HIP__)
#define NUMCAST_HOST_DEVICE __attribute__((host)) __attribute__((device))
#elif defined(__CUDACC__)
#define NUMCAST_HOST_DEVICE __host__ __device__
#else
#define NUMCAST_HOST_DEVICE
#endif

// The scalar routines take formats as arguments; inlining folds them into constants.
#if defined(__GNUC__) || defined(__clang__)
#define NUMCAST_ALWAYS_INLINE __attribute__((always_inline)) inline
#elif defined(_MSC_VER)
#define NUMCAST_ALWAYS_INLINE __forceinline
#else
#define NUMCAST_ALWAYS_INLINE inline
#endif

// The API has no variables, so the user of a DLL needs no dllimport and no definition of its own.
#if defined(_WIN32) && defined(NUMCAST_BUILDING_SHARED)
#define NUMCAST_EXPORT __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define NUMCAST_EXPORT __attribute__((visibility("default")))
#else
#define NUMCAST_EXPORT
#endif

#define NUMCAST_SCALAR NUMCAST_HOST_DEVICE NUMCAST_ALWAYS_INLINE constexpr

#endif  // NUMCAST_MACROS_H_
