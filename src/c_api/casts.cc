// The C functions for casts and plans.
#include <string>

#include "c_api/arguments.h"
#include "engine/errors.h"
#include "numcast/cast.h"
#include "numcast/tensor.h"

struct numcast_cast_plan {
  numcast::CastPlan plan;
  std::string description;
};

struct numcast_tensor_plan {
  numcast::TensorCastPlan plan;
};

namespace numcast::c_api {
namespace {

template <typename View, typename Struct>
View Tensor(Arguments& in, const char* name, const Struct* tensor) {
  if (!in.Present(name, tensor)) return {PrimitiveType{}, {}, {}};
  const absl::Span<const std::int64_t> shape = in.Shape(tensor->rank, tensor->shape);
  return {in.Layout(name, &tensor->encoding),
          {static_cast<typename decltype(View::bytes)::pointer>(tensor->data), tensor->size},
          shape,
          {tensor->strides, tensor->strides == nullptr ? 0 : shape.size()},
          tensor->offset};
}

TensorLayout LayoutOf(Arguments& in, const char* name, const numcast_tensor_layout* layout) {
  if (!in.Present(name, layout)) return {PrimitiveType{}, {}};
  const absl::Span<const std::int64_t> shape = in.Shape(layout->rank, layout->shape);
  return {in.Layout(name, &layout->encoding),
          shape,
          {layout->strides, layout->strides == nullptr ? 0 : shape.size()},
          layout->offset};
}

absl::Status CheckPlanOptions(const CastOptions& options) {
  if (options.seed == 0 && options.first_index == 0) return absl::OkStatus();
  return internal::InvalidArgument("a plan keeps no seed or first index; give them to each run");
}

absl::StatusOr<numcast_tensor_plan*> NewTensorPlan(const TensorLayout& from, const TensorLayout& to,
                                                   const CastOptions& options) {
  NUMCAST_RETURN_IF_ERROR(CheckPlanOptions(options));
  NUMCAST_ASSIGN_OR_RETURN(const TensorCastPlan plan,
                           TensorCastPlan::Create(from, to, options.rounding, options.overflow));
  return new numcast_tensor_plan{plan};
}

absl::StatusOr<numcast_cast_plan*> NewPlan(Encoding from, Encoding to, const CastOptions& options) {
  NUMCAST_RETURN_IF_ERROR(CheckPlanOptions(options));
  NUMCAST_ASSIGN_OR_RETURN(const CastPlan plan,
                           CastPlan::Create(from, to, options.rounding, options.overflow));
  std::string description = plan.Describe();
  return new numcast_cast_plan{plan, std::move(description)};
}

template <typename Plan>
numcast_status RunPlan(const Plan* plan, const numcast_array* from, const numcast_mutable_array* to,
                       uint64_t seed, uint64_t first_index) {
  const auto run = [&](ArrayView source, MutableArrayView target) {
    return plan->plan.Run(source, target, seed, first_index);
  };
  return Call([&](Arguments& in) {
    in.Present("plan", plan);
    return in.Then(run, in.Array("from", from), in.Array("to", to));
  });
}

}  // namespace
}  // namespace numcast::c_api

using namespace numcast;
using namespace numcast::c_api;

numcast_status numcast_cast(const numcast_array* from, const numcast_mutable_array* to,
                            const numcast_cast_options* options) {
  absl::Status (*const cast)(const ArrayView&, const MutableArrayView&, const CastOptions&) = Cast;
  return Call([&](Arguments& in) {
    return in.Then(cast, in.Array("from", from), in.Array("to", to), Options(in, options));
  });
}

numcast_status numcast_cast_tensor(const numcast_tensor* from, const numcast_mutable_tensor* to,
                                   const numcast_cast_options* options) {
  absl::Status (*const cast)(const TensorView&, const MutableTensorView&, const CastOptions&) =
      Cast;
  return Call([&](Arguments& in) {
    return in.Then(cast, Tensor<TensorView>(in, "from", from),
                   Tensor<MutableTensorView>(in, "to", to), Options(in, options));
  });
}

numcast_status numcast_cast_plan_create(const numcast_encoding* from, const numcast_encoding* to,
                                        const numcast_cast_options* options,
                                        numcast_cast_plan** plan) {
  return Call([&](Arguments& in) {
    return in.Store("plan", plan, NewPlan, in.Layout("from", from), in.Layout("to", to),
                    Options(in, options));
  });
}

numcast_status numcast_cast_plan_run(const numcast_cast_plan* plan, const numcast_array* from,
                                     const numcast_mutable_array* to, uint64_t seed,
                                     uint64_t first_index) {
  return RunPlan(plan, from, to, seed, first_index);
}

void numcast_cast_plan_run_unchecked(const numcast_cast_plan* plan, const void* from, void* to,
                                     size_t count) {
  plan->plan.RunUnchecked(from, to, count);
}

numcast_status numcast_cast_plan_describe(const numcast_cast_plan* plan, const char** text) {
  return Call([&](Arguments& in) {
    in.Present("plan", plan);
    return in.Store("text", text, [&] { return plan->description.c_str(); });
  });
}

void numcast_cast_plan_destroy(numcast_cast_plan* plan) { delete plan; }

numcast_status numcast_tensor_plan_create(const numcast_tensor_layout* from,
                                          const numcast_tensor_layout* to,
                                          const numcast_cast_options* options,
                                          numcast_tensor_plan** plan) {
  return Call([&](Arguments& in) {
    return in.Store("plan", plan, NewTensorPlan, LayoutOf(in, "from", from), LayoutOf(in, "to", to),
                    Options(in, options));
  });
}

numcast_status numcast_tensor_plan_run(const numcast_tensor_plan* plan, const numcast_array* from,
                                       const numcast_mutable_array* to, uint64_t seed,
                                       uint64_t first_index) {
  return RunPlan(plan, from, to, seed, first_index);
}

void numcast_tensor_plan_run_unchecked(const numcast_tensor_plan* plan, const void* from,
                                       void* to) {
  plan->plan.RunUnchecked(from, to);
}

void numcast_tensor_plan_destroy(numcast_tensor_plan* plan) { delete plan; }
