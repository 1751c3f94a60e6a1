// The input chooses two views of one arena, valid or not. A cast that succeeds must have done what
// a walk over the elements does, and one that fails must have written nothing.
#include <cstring>
#include <vector>

#include "fuzz/properties.h"
#include "numcast/tensor.h"
#include "support/backends.h"

namespace numcast::fuzz {
namespace {

using Bytes = std::vector<std::byte>;
using Sizes = std::vector<std::int64_t>;

class Choices {
 public:
  explicit Choices(absl::Span<const std::uint8_t> input) : rest_(input) {}

  // 0 once the input is used up.
  std::size_t Below(std::size_t limit) {
    std::size_t value = 0;
    for (std::size_t reach = 1; reach < limit && !rest_.empty(); reach <<= 8) {
      value = value << 8 | rest_[0];
      rest_.remove_prefix(1);
    }
    return value % limit;
  }

  // Mostly small. The others lie beside a power of two, where sums and products overflow.
  std::int64_t Number() {
    const std::size_t kind = Below(256);
    if (kind < 160) return static_cast<std::int64_t>(kind % 10);
    if (kind < 208) return static_cast<std::int64_t>(Below(512));
    if (kind < 232) return -static_cast<std::int64_t>(Below(256));
    std::uint64_t value = std::uint64_t{1} << Below(64);
    value += Below(5) - 2;
    return static_cast<std::int64_t>(kind % 2 == 0 ? value : 0 - value);
  }

  // Canonical, as the library keeps a plan for each spelling that it sees.
  Encoding AnEncoding() {
    return Canonical({PrimitiveType(Below(kAllPrimitiveTypes.size() + 1)), ByteOrder(Below(2)),
                      Packing(Below(4))});
  }

 private:
  absl::Span<const std::uint8_t> rest_;
};

// The dimensions nested in some order, with steps, gaps and reversals. Products may wrap.
void ChooseNestedStrides(Choices& choices, MutableTensorView& view) {
  const std::size_t rank = view.shape.size();
  std::vector<std::size_t> order(rank);
  for (std::size_t i = 0; i < rank; ++i) {
    order[i] = i;
    std::swap(order[i], order[choices.Below(i + 1)]);
  }
  view.strides.resize(rank);
  std::uint64_t stride = 1;
  for (const std::size_t i : order) {
    const std::size_t kind = choices.Below(16);
    if (kind == 1) stride *= static_cast<std::uint64_t>(choices.Number());
    if (kind == 2) stride += static_cast<std::uint64_t>(choices.Number());
    const auto size = static_cast<std::uint64_t>(view.shape[i]);
    view.strides[i] = static_cast<std::int64_t>(kind == 3 ? 0 - stride : stride);
    if (kind == 3) view.offset += stride * (size - 1);
    stride *= size;
  }
}

MutableTensorView ChooseView(Choices& choices, const Sizes& shape, absl::Span<std::byte> bytes) {
  MutableTensorView view(choices.AnEncoding(), bytes, shape);
  const std::size_t kind = choices.Below(8);
  if (kind % 2 == 1) view.offset = static_cast<std::size_t>(choices.Number());
  if (kind >= 4) ChooseNestedStrides(choices, view);
  if (kind / 2 == 1) {
    view.strides.resize(shape.size() + (choices.Below(32) == 1 ? 1 : 0));
    for (std::int64_t& stride : view.strides) stride = choices.Number();
  }
  return view;
}

// Where each element lies, in row-major order. Nothing if one is outside the buffer.
std::optional<std::vector<std::size_t>> Positions(const TensorView& view, std::size_t count) {
  const auto bits = static_cast<unsigned>(StorageBits(view.encoding));
  std::vector<std::size_t> positions(count);
  for (std::size_t n = 0; n < count; ++n) {
    __int128_t position = view.offset + __int128_t{view.strides.empty() ? n : 0};
    for (std::size_t i = view.strides.size(), rest = n; i-- > 0;) {
      const auto size = static_cast<std::size_t>(view.shape[i]);
      position += __int128_t{view.strides[i]} * (rest % size);
      rest /= size;
    }
    if (position < 0 || (position + 1) * bits > view.bytes.size() * 8) return std::nullopt;
    positions[n] = static_cast<std::size_t>(position);
  }
  return positions;
}

std::byte BitMask(Encoding encoding, std::size_t bit) {
  return std::byte{1} << (encoding.packing == Packing::kHighFirst ? 7 - bit % 8 : bit % 8);
}

void CopyElement(Encoding encoding, const std::byte* from, std::size_t i, std::byte* to,
                 std::size_t j) {
  const auto bits = static_cast<std::size_t>(StorageBits(encoding));
  if (bits >= 8) {
    std::memcpy(to + j * bits / 8, from + i * bits / 8, bits / 8);
    return;
  }
  for (std::size_t in = i * bits, out = j * bits; in < (i + 1) * bits; ++in, ++out) {
    to[out / 8] &= ~BitMask(encoding, out);
    if ((from[in / 8] & BitMask(encoding, in)) != std::byte{})
      to[out / 8] |= BitMask(encoding, out);
  }
}

// Gathers the source, casts it flat and scatters the results.
void CastByWalking(const TensorView& from, const MutableTensorView& to, std::size_t count,
                   const CastOptions& options) {
  const auto sources = Positions(from, count);
  auto targets = Positions(to, count);
  if (!sources || !targets) return REQUIRE(sources && targets);
  Bytes in(16 * count), out(16 * count);
  for (std::size_t n = 0; n < count; ++n) {
    CopyElement(from.encoding, from.bytes.data(), (*sources)[n], in.data(), n);
  }
  REQUIRE(
      Cast({from.encoding, in, count}, {to.encoding, absl::MakeSpan(out), count}, options).ok());
  const auto bits = static_cast<std::size_t>(StorageBits(to.encoding));
  std::vector<bool> written(to.bytes.size() * 8 / bits);
  std::size_t end = 0;
  for (std::size_t n = 0; n < count; ++n) {
    const std::size_t position = (*targets)[n];
    REQUIRE(!written[position]);
    written[position] = true;
    CopyElement(to.encoding, out.data(), n, to.bytes.data(), position);
    end = std::max(end, (position + 1) * bits);
  }
  for (; end % 8 != 0; ++end) to.bytes[end / 8] &= ~BitMask(to.encoding, end);
}

void Check(Choices choices) {
  constexpr std::size_t kSide = 16 << 10;
  static const Bytes noise = [] {
    Bytes bytes(2 * kSide);
    std::uint32_t state = 1;
    for (std::byte& byte : bytes) byte = std::byte((state = state * 69069 + 1) >> 24);
    return bytes;
  }();
  static const std::vector<test::Build> builds = BuildsUpTo(test::Build::Best());
  builds[choices.Below(builds.size())].Activate();
  const CastOptions options{choices.Below(2) == 0 ? Rounding::kDefault : Rounding::kStochastic,
                            Overflow::kDefault, 7, static_cast<std::uint64_t>(choices.Number())};
  Sizes shape(choices.Below(16) == 15 ? choices.Below(kMaxRank + 2) : choices.Below(5));
  // The input's end then gives sizes of 1.
  for (std::int64_t& size : shape) size = choices.Number() ^ 1;

  // The source starts where the arena does and the target ends there, so ASan guards those ends.
  Bytes arena = noise;
  const bool shared = choices.Below(4) == 1;
  const absl::Span<std::byte> whole = absl::MakeSpan(arena);
  const TensorView from = ChooseView(choices, shape, shared ? whole : whole.first(kSide));
  MutableTensorView to =
      ChooseView(choices, shape, whole.subspan(shared ? choices.Below(64) : kSide));
  if (choices.Below(64) == 1) to.shape.push_back(choices.Number());

  const absl::StatusOr<TensorView> around =
      TensorView::FromPointer(from.encoding, &whole[kSide], shape, from.strides);
  if (!around.ok()) RequireCleanError(around.status());

  const absl::Status status = Cast(from, to, options);
  const absl::StatusOr<std::size_t> count = ElementCount(to.encoding, to.shape);
  Bytes expected = noise;
  if (status.ok()) {
    REQUIRE(count.ok() && ElementCount(from.encoding, from.shape) == count &&
            *count <= 8 * to.bytes.size());
    REQUIRE(around.ok() && Positions(*around, *count).has_value());
    TensorView old_from = from;
    old_from.bytes = {noise.data(), from.bytes.size()};
    to.bytes = absl::MakeSpan(expected).last(to.bytes.size());
    CastByWalking(old_from, to, *count, options);
  } else {
    RequireCleanError(status);
    // Any source that lies in its buffer can be cast to a dense target elsewhere.
    const bool plain_target = !shared && to.strides.empty() && to.offset == 0 && count.ok() &&
                              ByteSize(to.encoding, *count) <= kSide &&
                              absl::MakeConstSpan(to.shape) == shape;
    if (plain_target && IsValid(from.encoding) && from.strides.size() <= shape.size()) {
      REQUIRE(!Positions(from, *count));
    }
  }
  REQUIRE(std::memcmp(arena.data(), expected.data(), arena.size()) == 0);
}

}  // namespace
}  // namespace numcast::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  numcast::fuzz::Check(numcast::fuzz::Choices({data, size}));
  return 0;
}
