#include <algorithm>
#include <cstdlib>

#include "absl/strings/str_join.h"
#include "arrays.h"
#include "dlpack.h"
#include "options.h"
#include "threads.h"

namespace numcast::python {
namespace {

absl::Status CastFlat(const ArrayView& from, const MutableArrayView& to, const CastOptions& options,
                      std::size_t threads) {
  if (threads == 1 || !CanSplit(from, to)) return Cast(from, to, options);
  return InPieces(to.count, EvenShare(to.count, kGranule, threads), threads,
                  [&](std::size_t start, std::size_t size) {
                    CastOptions own = options;
                    own.first_index = start;
                    return Cast(Piece(from, start, size), Piece(to, start, size), own);
                  });
}

template <typename View>
View WithStrides(View view) {
  if (!view.strides.empty()) return view;
  view.strides.resize(view.shape.size(), 1);
  for (std::size_t axis = view.shape.size(); axis-- > 1;) {
    view.strides[axis - 1] = view.strides[axis] * view.shape[axis];
  }
  return view;
}

template <typename View>
View Along(View view, std::size_t axis, std::size_t start, std::size_t size) {
  view.offset += start * static_cast<std::size_t>(view.strides[axis]);
  view.shape[axis] = static_cast<std::int64_t>(size);
  return view;
}

// The target's outermost axis that has a part for each thread. Random bits follow the row-major
// position, which runs on within a piece only along the first axis.
std::size_t AxisToSplit(const MutableTensorView& to, bool is_stochastic, std::size_t threads) {
  const auto merit = [&](std::size_t axis) {
    return std::pair(std::min(static_cast<std::size_t>(to.shape[axis]), threads),
                     std::abs(to.strides[axis]));
  };
  std::size_t best = 0;
  for (std::size_t axis = 1; axis < to.shape.size(); ++axis) {
    if (is_stochastic ? to.shape[best] == 1 : merit(axis) > merit(best)) best = axis;
  }
  return best;
}

absl::Status CastStrided(const TensorView& from, const MutableTensorView& to, std::size_t count,
                         const CastOptions& options, std::size_t threads) {
  if (threads == 1 || Overlap(from.bytes, to.bytes)) return Cast(from, to, options);
  // Nor can a piece see that the target overlaps itself.
  const auto whole = TensorCastPlan::Create({from.encoding, from.shape, from.strides, from.offset},
                                            {to.encoding, to.shape, to.strides, to.offset});
  if (!whole.ok()) return whole.status();
  const std::size_t axis = AxisToSplit(to, options.rounding == Rounding::kStochastic, threads);
  const auto length = static_cast<std::size_t>(to.shape[axis]);
  const bool cuts_rows = axis + 1 == to.shape.size() || std::abs(to.strides[axis]) == 1;
  return InPieces(length, EvenShare(length, cuts_rows ? kGranule : 1, threads), threads,
                  [&](std::size_t start, std::size_t size) {
                    CastOptions own = options;
                    own.first_index = start * (count / length);
                    return Cast(Along(from, axis, start, size), Along(to, axis, start, size), own);
                  });
}

std::size_t ThreadsToCast(Encoding from, Encoding to, std::size_t count, nb::handle most) {
  const auto bits =
      static_cast<std::size_t>(StorageBits(from)) + static_cast<std::size_t>(StorageBits(to));
  return ThreadsFor(count / 8 * bits, ThreadsOf(most));
}

void CastInto(nb::handle x, nb::handle out, nb::handle rounding, nb::handle overflow,
              nb::handle seed, nb::handle most_threads) {
  const CastOptions options = CastOptionsOf(rounding, overflow, seed);
  const Array from = Array::ToRead(x), to = Array::ToWrite(out);
  if (from.shape != to.shape) {
    Raise(PyExc_ValueError, "out has the shape (", absl::StrJoin(to.shape, ", "),
          "), and the values (", absl::StrJoin(from.shape, ", "), ")");
  }
  const std::size_t threads = ThreadsToCast(from.encoding, to.encoding, to.count, most_threads);
  if (from.is_dense && to.is_dense) {
    const MutableArrayView source = from.Flat(), target = to.Flat();
    RunFreely(to.count, [&] { return CastFlat(source, target, options, threads); });
  } else {
    const MutableTensorView source = WithStrides(from.Tensor()), target = WithStrides(to.Tensor());
    RunFreely(to.count, [&] { return CastStrided(source, target, to.count, options, threads); });
  }
  to.Commit();
}

void CastCapsules(nb::handle x, nb::handle out, nb::handle rounding, nb::handle overflow,
                  nb::handle seed, nb::handle most_threads) {
  const CastOptions options = CastOptionsOf(rounding, overflow, seed);
  const TensorView from = WithStrides(ValueOf(internal::ViewOf(FieldsOf(x))));
  const MutableTensorView to = WithStrides(ValueOf(internal::MutableViewOf(FieldsOf(out))));
  if (from.shape != to.shape) Raise(PyExc_ValueError, "the shapes differ");
  const std::size_t count = ValueOf(ElementCount(to.encoding, to.shape));
  const std::size_t threads = ThreadsToCast(from.encoding, to.encoding, count, most_threads);
  RunFreely(count, [&] { return CastStrided(from, to, count, options, threads); });
}

nb::object CastToNew(nb::handle x, nb::handle dtype, nb::handle rounding, nb::handle overflow,
                     nb::handle seed, nb::handle threads) {
  nb::object out = EmptyLike(x, dtype);
  CastInto(x, out, rounding, overflow, seed, threads);
  return out;
}

}  // namespace

void DefineCasts(nb::module_& module) {
  Define(module, "cast_into", CastInto);
  Define(module, "cast_capsules", CastCapsules);
  Define(module, "cast_to_new", CastToNew);
}

}  // namespace numcast::python
