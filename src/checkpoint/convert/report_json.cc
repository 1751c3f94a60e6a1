#include <limits>
#include <nlohmann/json.hpp>

#include "checkpoint/containers/json.h"
#include "engine/spelling.h"
#include "numcast/backend.h"
#include "numcast/checkpoint.h"

namespace numcast::checkpoint {
namespace {

// An infinite error is written as null.
Json LossFields(std::uint64_t values, const Loss& loss) {
  return {{"values", values},
          {"relative_error", loss.relative_error()},
          {"overflowed", loss.overflowed},
          {"became_zero", loss.became_zero},
          {"clipped", loss.clipped},
          {"became_nan", loss.became_nan},
          {"lost_nans", loss.lost_nans},
          {"lost_infinities", loss.lost_infinities},
          {"lost_imaginary", loss.lost_imaginary}};
}

Json JsonOf(const TensorReport& tensor) {
  const TensorInfo& source = tensor.source;
  Json json = {{"name", source.name}, {"from", source.format.name()}};
  if (tensor.left_alone) {
    json["reason"] = Name(*tensor.left_alone);
  } else {
    json["to"] = tensor.to.name();
    json.update(LossFields(source.values, tensor.loss));
  }
  json["shape"] = source.shape;
  json["bytes_before"] = source.bytes;
  json["bytes_after"] = tensor.bytes_after;
  return json;
}

}  // namespace

std::string ToJson(const Report& report) {
  std::string text;
  JsonWriter writer("the report", {}, JsonWriter::kAsciiLines,
                    [&](std::string_view piece) { text += piece; });
  for (const bool left_alone : {false, true}) {
    writer.OpenArray(left_alone ? "left_alone" : "tensors");
    for (const TensorReport& tensor : report.tensors) {
      if (tensor.left_alone.has_value() == left_alone) writer.Add("", JsonOf(tensor));
    }
    writer.Close();
  }
  Json loaders = Json::array();
  for (const Loader loader : report.loaders) loaders.push_back(internal::Squeezed(Name(loader)));
  Json totals = LossFields(report.values, report.loss);
  totals.update({{"bytes_before", report.bytes_before},
                 {"bytes_after", report.bytes_after},
                 {"files", report.files},
                 {"loaders", std::move(loaders)},
                 {"backend", Name(ActiveBackend())},
                 {"seconds", report.seconds}});
  for (const auto& member : totals.items()) writer.Add(member.key(), member.value());
  writer.Finish().IgnoreError();  // The limits are for what we have to read again.
  return text;
}

}  // namespace numcast::checkpoint
