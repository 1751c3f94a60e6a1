// Maps the dtypes of other frameworks to encodings, and back. No framework is a dependency.
//
//   auto dtype = DtypeFromCode(Framework::kOnnx, onnx::TensorProto::INT4);
//   Cast({dtype->encoding, raw_data, count}, floats);
//
//   DtypeFor(Framework::kSafetensors, PrimitiveType::kF8E4M3FN)->name  // "F8_E4M3"
//
// All errors are InvalidArgument. docs/frameworks.md gives each framework's storage. Some details:
//
//   TensorFlow  The _REF types are refused.
//   PyTorch     Code 47 is f8e5m3fnu. Up to version 2.14 it was Undefined.
//   XLA, PJRT   A layout with element_size_in_bits packs values: low bits first in current XLA,
//               and high bits first in the XLA of TensorFlow 2.19.
//   Arrow       A dictionary array shows the type of its indices.
//   MLIR        iN is signed, i1 is pred and si1 is s1.
#ifndef NUMCAST_FRAMEWORK_DTYPE_H_
#define NUMCAST_FRAMEWORK_DTYPE_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>
#include <vector>

#include "absl/status/statusor.h"
#include "numcast/encoding.h"
#include "numcast/internal/api.h"

namespace numcast {

// The numbers are stable and never reused. 0 is invalid.
enum class Framework : std::uint8_t {
  kXla = 1,          // xla::PrimitiveType
  kPjrt = 2,         // PJRT_Buffer_Type
  kTensorFlow = 3,   // tensorflow::DataType
  kTfLite = 4,       // TfLiteType, not the TensorType of model files
  kTorch = 5,        // c10::ScalarType, and Python's names with their `torch.`
  kOnnx = 6,         // onnx::TensorProto::DataType
  kDlpack = 7,       // DLDataType's code | bits << 8
  kSafetensors = 8,  // Names only
  kGgml = 9,         // ggml_type
  kNumpy = 10,       // Names only, with those of ml_dtypes
  kArrow = 11,       // Names only: the format strings of the C data interface
  kTensorRt = 12,    // nvinfer1::DataType
  kCuda = 13,        // cudaDataType_t
  kOneDnn = 14,      // dnnl_data_type_t
  kMlir = 15,        // Names only
};

// Every framework, in the order of their numbers.
NUMCAST_API std::vector<Framework> AllFrameworks();

// The enumerator in lower case: "tensorflow", "onednn". "invalid" outside the enum.
NUMCAST_API std::string_view Name(Framework framework);
NUMCAST_API std::optional<Framework> FrameworkFromName(std::string_view name);

struct FrameworkDtype {
  std::string_view name;    // The framework's spelling. The text lasts for ever.
  std::optional<int> code;  // None if the framework has only names.
  Encoding encoding;        // How the framework stores the values.
  // How many values one element of the framework's shapes stands for: 2 for PyTorch's fp4, else 1.
  int values_per_element;
};

// Fails with the framework's name for a type that numcast lacks (DT_STRING), and with the number
// for an unknown code.
NUMCAST_API absl::StatusOr<FrameworkDtype> DtypeFromCode(Framework framework, int code);

template <typename Enum, std::enable_if_t<std::is_enum_v<Enum>, int> = 0>
absl::StatusOr<FrameworkDtype> DtypeFromCode(Framework framework, Enum code) {
  return DtypeFromCode(framework, static_cast<int>(code));
}

// Takes the exact spelling. Also fails for a name that fixes no width (kDLInt).
NUMCAST_API absl::StatusOr<FrameworkDtype> DtypeFromName(Framework framework,
                                                         std::string_view name);

// The framework's plain type, never an alias. Fails if it has none. The aliases are second
// spellings such as NumPy's `half`, and quantized integers such as DT_QUINT8, which map to their
// stored values without a scale.
NUMCAST_API absl::StatusOr<FrameworkDtype> DtypeFor(Framework framework, PrimitiveType type);

// Every spelling that maps to an encoding, aliases included.
NUMCAST_API std::vector<FrameworkDtype> AllDtypes(Framework framework);

}  // namespace numcast

#endif  // NUMCAST_FRAMEWORK_DTYPE_H_
