// Marks the compiled library's C++ functions and classes. It is not part of the API.
//
// Abseil's releases lay out a Status differently, but a return type is no part of a function's
// symbol. So each symbol carries the name of its Abseil, and a caller that was compiled with
// another gets an undefined reference such as numcast::Cast[abi:absl_20240722_lts_20240722].
#ifndef NUMCAST_INTERNAL_API_H_
#define NUMCAST_INTERNAL_API_H_

#include "absl/base/config.h"
#include "numcast/macros.h"

#define NUMCAST_QUOTE(name) #name
#define NUMCAST_QUOTE_VALUE(macro) NUMCAST_QUOTE(macro)

#if defined(ABSL_LTS_RELEASE_VERSION)
#define NUMCAST_ABSEIL_RELEASE NUMCAST_QUOTE_VALUE(ABSL_LTS_RELEASE_VERSION)
#else
#define NUMCAST_ABSEIL_RELEASE "head"
#endif
#define NUMCAST_ABSEIL_TAG \
  "absl_" NUMCAST_ABSEIL_RELEASE "_" NUMCAST_QUOTE_VALUE(ABSL_OPTION_INLINE_NAMESPACE_NAME)

// Microsoft's symbols name the return type already.
#if defined(__GNUC__)
#define NUMCAST_API NUMCAST_EXPORT __attribute__((abi_tag(NUMCAST_ABSEIL_TAG)))
#else
#define NUMCAST_API NUMCAST_EXPORT
#endif

#endif  // NUMCAST_INTERNAL_API_H_
