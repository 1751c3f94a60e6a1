#include "numcast/onnx_cast.h"

#include "engine/errors.h"
#include "numcast/framework_dtype.h"

namespace numcast {
namespace {

absl::StatusOr<Rounding> ParseRoundMode(std::string_view round_mode) {
  if (round_mode == "up") return Rounding::kUp;
  if (round_mode == "down") return Rounding::kDown;
  if (round_mode == "nearest") return Rounding::kNearestAway;
  return internal::InvalidArgument("round_mode is ", internal::Quote(round_mode),
                                   "; use up, down or nearest");
}

}  // namespace

absl::StatusOr<CastOptions> OnnxCastOptions(PrimitiveType to, bool saturate,
                                            std::string_view round_mode) {
  NUMCAST_RETURN_IF_ERROR(DtypeFor(Framework::kOnnx, to).status());
  if (IsComplex(to)) return internal::InvalidArgument("ONNX's Cast does not produce ", to);
  NUMCAST_ASSIGN_OR_RETURN(const Rounding rounding, ParseRoundMode(round_mode));
  CastOptions options;
  if (IsInteger(to)) options.overflow = Overflow::kWrap;
  // ONNX's notes on its 4-bit and 2-bit integers round to nearest. Wider ones truncate, as in C.
  if (IsInteger(to) && BitWidth(to) < 8) options.rounding = Rounding::kNearestEven;
  if (IsFloat(to) && BitWidth(to) == 8 && saturate) options.overflow = Overflow::kSaturate;
  if (to == PrimitiveType::kF8E8M0FNU) options.rounding = rounding;
  return options;
}

}  // namespace numcast
