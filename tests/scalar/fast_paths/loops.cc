// With NUMCAST_TEST_GENERAL, the loops call the general routines in place of the fast paths.
#include "loops.h"

#include "numcast/scalar/value.h"

namespace numcast::test {
namespace {

template <typename To, typename From>
NUMCAST_ALWAYS_INLINE To Converted(From from, Overflow overflow) {
#if defined(NUMCAST_TEST_GENERAL)
  return internal::ConvertByRule<To>(from, internal::RuleFor(Rounding::kNearestEven), overflow);
#else
  return Convert<To>(from, Rounding::kDefault, overflow);
#endif
}

template <char kOperator, typename T>
NUMCAST_ALWAYS_INLINE T Computed(T a, T b) {
#if defined(NUMCAST_TEST_GENERAL)
  if (kOperator == '+' || kOperator == '-') return kOperator == '+' ? Add(a, b) : Subtract(a, b);
  return kOperator == '*' ? Multiply(a, b) : Divide(a, b);
#else
  if (kOperator == '+' || kOperator == '-') return kOperator == '+' ? a + b : a - b;
  return kOperator == '*' ? a * b : a / b;
#endif
}

template <typename From, typename To, Overflow kOverflow>
void ConvertAll(const std::uint32_t* in, std::uint32_t* out, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    out[i] = ToBits(Converted<To>(FromBits<From>(in[i]), kOverflow));
  }
}

// A compiler that sees both conversions may not drop them, as they make a NaN quiet.
template <typename T>
void GoThereAndBack(const std::uint32_t* in, std::uint32_t* out, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    const auto wide = Converted<float>(FromBits<T>(in[i]), Overflow::kDefault);
    out[i] = ToBits(Converted<T>(wide, Overflow::kDefault));
  }
}

template <typename T, char kOperator>
void ComputeAll(const std::uint32_t* in, std::uint32_t* out, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    out[i] = ToBits(Computed<kOperator>(FromBits<T>(in[i]), FromBits<T>(in[i] >> 16)));
  }
}

template <typename T>
constexpr const char* kName = internal::FormatOf(kPrimitiveTypeOf<T>).name;

template <typename From, typename To>
constexpr numcast_test_loop kConvert = {"convert", kName<From>, kName<To>,
                                        ConvertAll<From, To, Overflow::kDefault>};
template <typename From, typename To>
constexpr numcast_test_loop kSaturate = {"saturate", kName<From>, kName<To>,
                                         ConvertAll<From, To, Overflow::kSaturate>};
template <typename T>
constexpr numcast_test_loop kRoundTrip = {"round trip", kName<T>, "f32", GoThereAndBack<T>};
template <char kOperator>
constexpr char kSymbol[] = {kOperator, 0};
template <typename T, char kOperator>
constexpr numcast_test_loop kCompute = {kSymbol<kOperator>, kName<T>, kName<T>,
                                        ComputeAll<T, kOperator>};

}  // namespace

// clang-format off
extern "C" const numcast_test_loop NUMCAST_TEST_LOOPS[] = {
    kConvert<float, BFloat16>,     kSaturate<float, BFloat16>,     kConvert<BFloat16, float>,
    kConvert<float, Float16>,      kSaturate<float, Float16>,      kConvert<Float16, float>,
    kConvert<float, Float8E4M3FN>, kSaturate<float, Float8E4M3FN>, kConvert<Float8E4M3FN, float>,
    kConvert<float, Float8E5M2>,   kSaturate<float, Float8E5M2>,   kConvert<Float8E5M2, float>,
    kConvert<float, Float8E8M0FNU>, kSaturate<float, Float8E8M0FNU>, kConvert<Float8E8M0FNU, float>,
    kConvert<float, Float8E5M3FNU>, kSaturate<float, Float8E5M3FNU>, kConvert<Float8E5M3FNU, float>,
    kConvert<Float16, BFloat16>, kConvert<BFloat16, Float16>, kConvert<Float8E5M2, Float16>,
    kSaturate<BFloat16, Float8E4M3FN>, kSaturate<Float16, float>,
    kRoundTrip<Float16>, kRoundTrip<BFloat16>,
    kCompute<Float16, '+'>,  kCompute<Float16, '-'>,  kCompute<Float16, '*'>,  kCompute<Float16, '/'>,
    kCompute<BFloat16, '+'>, kCompute<BFloat16, '-'>, kCompute<BFloat16, '*'>, kCompute<BFloat16, '/'>,
    {}};
// clang-format on

}  // namespace numcast::test
