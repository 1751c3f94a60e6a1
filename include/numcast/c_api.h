// numcast for C99 and for other languages. docs/c-api.md is the guide.
//
//   numcast_array from = {{NUMCAST_TYPE_F32}, floats, sizeof floats, 4};
//   numcast_mutable_array to = {{NUMCAST_TYPE_BF16}, halves, sizeof halves, 4};
//   if (numcast_cast(&from, &to, NULL) != NUMCAST_OK) puts(numcast_last_error());
//
// Each function has the contract of its C++ twin, whose header is named above it. One that fails
// leaves its outputs untouched. A null pointer is an error unless a comment allows it. Text ends
// with a zero byte, and text that is returned lasts for ever unless a comment says otherwise.
#ifndef NUMCAST_C_API_H_
#define NUMCAST_C_API_H_

#include <stddef.h>
#include <stdint.h>

#include "numcast/macros.h"

#ifdef __cplusplus
extern "C" {
#endif

// The numbers of all enumerators are stable. Compilers disagree on the size of an enum, so values
// travel as int32_t.
// NOLINTBEGIN(performance-enum-size)

// Errors

typedef int32_t numcast_status;
enum {
  NUMCAST_OK = 0,
  NUMCAST_INVALID_ARGUMENT = 1,
  NUMCAST_OUT_OF_MEMORY = 2,
  NUMCAST_UNSUPPORTED = 3  // An option that only a newer library knows is set.
};

// Why this thread's latest failed call failed, or "" if none has. Its next failure replaces the
// text, which is cut to NUMCAST_MAX_ERROR_LENGTH bytes.
NUMCAST_EXPORT const char* numcast_last_error(void);
#define NUMCAST_MAX_ERROR_LENGTH 511

// The library

// "0.3.0": the version of the library that was loaded.
NUMCAST_EXPORT const char* numcast_version(void);

// "scalar", "portable", "avx2", "avx512" or "reference".
NUMCAST_EXPORT const char* numcast_active_backend(void);

// Chooses one of those for all later calls. Call it while no other thread uses the library.
NUMCAST_EXPORT numcast_status numcast_set_backend(const char* name);

// Types: primitive_type.h

typedef int32_t numcast_type;
enum {
  NUMCAST_TYPE_PRED = 1,
  NUMCAST_TYPE_S1 = 2,
  NUMCAST_TYPE_S2 = 3,
  NUMCAST_TYPE_S4 = 4,
  NUMCAST_TYPE_S8 = 5,
  NUMCAST_TYPE_S16 = 6,
  NUMCAST_TYPE_S32 = 7,
  NUMCAST_TYPE_S64 = 8,
  NUMCAST_TYPE_U1 = 9,
  NUMCAST_TYPE_U2 = 10,
  NUMCAST_TYPE_U4 = 11,
  NUMCAST_TYPE_U8 = 12,
  NUMCAST_TYPE_U16 = 13,
  NUMCAST_TYPE_U32 = 14,
  NUMCAST_TYPE_U64 = 15,
  NUMCAST_TYPE_F16 = 16,
  NUMCAST_TYPE_BF16 = 17,
  NUMCAST_TYPE_F32 = 18,
  NUMCAST_TYPE_F64 = 19,
  NUMCAST_TYPE_F8E5M2 = 20,
  NUMCAST_TYPE_F8E4M3 = 21,
  NUMCAST_TYPE_F8E4M3FN = 22,
  NUMCAST_TYPE_F8E4M3B11FNUZ = 23,
  NUMCAST_TYPE_F8E5M2FNUZ = 24,
  NUMCAST_TYPE_F8E4M3FNUZ = 25,
  NUMCAST_TYPE_F8E3M4 = 26,
  NUMCAST_TYPE_F8E8M0FNU = 27,
  NUMCAST_TYPE_F6E2M3FN = 28,
  NUMCAST_TYPE_F6E3M2FN = 29,
  NUMCAST_TYPE_F4E2M1FN = 30,
  NUMCAST_TYPE_C32 = 31,
  NUMCAST_TYPE_C64 = 32,
  NUMCAST_TYPE_C128 = 33,
  NUMCAST_TYPE_F8E5M3FNU = 34,
  NUMCAST_TYPE_BC32 = 35
};

// A flag is 0 or 1. From exponent_bits on, a complex type has the figures of its parts.
typedef struct numcast_type_info {
  const char* name;  // "f8e4m3fn"
  int32_t bit_width;
  numcast_type part_type;
  int32_t is_integer;
  int32_t is_float;
  int32_t is_complex;
  int32_t exponent_bits;
  int32_t mantissa_bits;
  int32_t exponent_bias;
  int32_t has_sign;
  int32_t has_infinity;
  int32_t has_nan;
  int32_t has_negative_zero;
  uint64_t max_bits;  // These four are codes of the type.
  uint64_t lowest_bits;
  uint64_t min_normal_bits;
  uint64_t min_positive_bits;
} numcast_type_info;

// The types are the numbers from 1 to this one.
NUMCAST_EXPORT int32_t numcast_type_count(void);
NUMCAST_EXPORT numcast_status numcast_type_from_name(const char* name, numcast_type* type);
NUMCAST_EXPORT numcast_status numcast_get_type_info(numcast_type type, numcast_type_info* info);

// scalar/lossless.h. The common type is 0 if there is none.
NUMCAST_EXPORT numcast_status numcast_keeps_every_value(numcast_type from, numcast_type to,
                                                        int32_t* result);
NUMCAST_EXPORT numcast_status numcast_common_type(numcast_type a, numcast_type b,
                                                  numcast_type* type);

// Arrays: encoding.h and array_view.h

// The library reports the host's order as NATIVE.
typedef int32_t numcast_byte_order;
enum { NUMCAST_BYTE_ORDER_NATIVE = 0, NUMCAST_BYTE_ORDER_LITTLE = 1, NUMCAST_BYTE_ORDER_BIG = 2 };

typedef int32_t numcast_packing;
enum {
  NUMCAST_PACKING_DEFAULT = 0,  // A byte for pred, low-first for the other sub-byte types.
  NUMCAST_PACKING_ONE_PER_BYTE = 1,
  NUMCAST_PACKING_LOW_FIRST = 2,
  NUMCAST_PACKING_HIGH_FIRST = 3
};

typedef struct numcast_encoding {
  numcast_type type;
  numcast_byte_order order;
  numcast_packing packing;
} numcast_encoding;

// `count` elements in a buffer of `size` bytes. `data` may be null if `count` is 0.
typedef struct numcast_array {
  numcast_encoding encoding;
  const void* data;
  size_t size;
  size_t count;
} numcast_array;

typedef struct numcast_mutable_array {
  numcast_encoding encoding;
  void* data;
  size_t size;
  size_t count;
} numcast_mutable_array;

// The bytes that `count` elements take. Fails if that overflows.
NUMCAST_EXPORT numcast_status numcast_byte_size(const numcast_encoding* encoding, size_t count,
                                                size_t* size);

// Descriptors: numpy_descriptor.h and buffer_format.h

// Room for any descriptor or buffer format that the library writes, with its zero byte.
#define NUMCAST_DESCRIPTOR_CAPACITY 16

// A `hint` of 0 is none.
NUMCAST_EXPORT numcast_status numcast_parse_numpy_descriptor(const char* descriptor,
                                                             numcast_type hint,
                                                             numcast_encoding* encoding);
NUMCAST_EXPORT numcast_status numcast_format_numpy_descriptor(const numcast_encoding* encoding,
                                                              char* text, size_t capacity);
NUMCAST_EXPORT numcast_status numcast_parse_buffer_format(const char* format,
                                                          numcast_encoding* encoding);
NUMCAST_EXPORT numcast_status numcast_format_buffer_format(const numcast_encoding* encoding,
                                                           char* text, size_t capacity);

// Dtypes of frameworks: framework_dtype.h

typedef int32_t numcast_framework;
enum {
  NUMCAST_FRAMEWORK_XLA = 1,
  NUMCAST_FRAMEWORK_PJRT = 2,
  NUMCAST_FRAMEWORK_TENSORFLOW = 3,
  NUMCAST_FRAMEWORK_TFLITE = 4,
  NUMCAST_FRAMEWORK_TORCH = 5,
  NUMCAST_FRAMEWORK_ONNX = 6,
  NUMCAST_FRAMEWORK_DLPACK = 7,
  NUMCAST_FRAMEWORK_SAFETENSORS = 8,
  NUMCAST_FRAMEWORK_GGML = 9,
  NUMCAST_FRAMEWORK_NUMPY = 10,
  NUMCAST_FRAMEWORK_ARROW = 11,
  NUMCAST_FRAMEWORK_TENSORRT = 12,
  NUMCAST_FRAMEWORK_CUDA = 13,
  NUMCAST_FRAMEWORK_ONEDNN = 14,
  NUMCAST_FRAMEWORK_MLIR = 15
};

typedef struct numcast_dtype {
  const char* name;
  int32_t has_code;  // 0 if the framework has only names.
  int32_t code;
  numcast_encoding encoding;
  int32_t values_per_element;
} numcast_dtype;

NUMCAST_EXPORT numcast_status numcast_framework_from_name(const char* name,
                                                          numcast_framework* framework);
NUMCAST_EXPORT numcast_status numcast_dtype_from_code(numcast_framework framework, int32_t code,
                                                      numcast_dtype* dtype);
NUMCAST_EXPORT numcast_status numcast_dtype_from_name(numcast_framework framework, const char* name,
                                                      numcast_dtype* dtype);
NUMCAST_EXPORT numcast_status numcast_dtype_for(numcast_framework framework, numcast_type type,
                                                numcast_dtype* dtype);

// Casts: rounding.h, cast.h and tensor.h

typedef int32_t numcast_rounding;
enum {
  NUMCAST_ROUNDING_DEFAULT = 0,
  NUMCAST_ROUNDING_NEAREST_EVEN = 1,
  NUMCAST_ROUNDING_NEAREST_AWAY = 2,
  NUMCAST_ROUNDING_TOWARD_ZERO = 3,
  NUMCAST_ROUNDING_UP = 4,
  NUMCAST_ROUNDING_DOWN = 5,
  NUMCAST_ROUNDING_TO_ODD = 6,
  NUMCAST_ROUNDING_STOCHASTIC = 7
};

typedef int32_t numcast_overflow;
enum {
  NUMCAST_OVERFLOW_DEFAULT = 0,
  NUMCAST_OVERFLOW_SATURATE = 1,
  NUMCAST_OVERFLOW_WRAP = 2,
  NUMCAST_OVERFLOW_SATURATE_UNSIGNED_NAN = 3
};

// An option struct starts with its own size, and 0 is the default of every other member. Later
// versions add members at the end. Null options are the defaults.
//
//   numcast_cast_options options = {.struct_size = sizeof options,
//                                   .rounding = NUMCAST_ROUNDING_UP};
#define NUMCAST_MAX_OPTIONS_SIZE 4096

typedef struct numcast_cast_options {
  size_t struct_size;
  numcast_rounding rounding;
  numcast_overflow overflow;
  uint64_t seed;
  uint64_t first_index;
} numcast_cast_options;

NUMCAST_EXPORT numcast_status numcast_cast(const numcast_array* from,
                                           const numcast_mutable_array* to,
                                           const numcast_cast_options* options);

// Threads can share a plan. Of the options, it takes the rounding and the overflow; each run is
// given its seed and first index.
typedef struct numcast_cast_plan numcast_cast_plan;

NUMCAST_EXPORT numcast_status numcast_cast_plan_create(const numcast_encoding* from,
                                                       const numcast_encoding* to,
                                                       const numcast_cast_options* options,
                                                       numcast_cast_plan** plan);
NUMCAST_EXPORT numcast_status numcast_cast_plan_run(const numcast_cast_plan* plan,
                                                    const numcast_array* from,
                                                    const numcast_mutable_array* to, uint64_t seed,
                                                    uint64_t first_index);
// For a row in a hot loop; see CastPlan::RunUnchecked. It checks nothing, not even for null.
NUMCAST_EXPORT void numcast_cast_plan_run_unchecked(const numcast_cast_plan* plan, const void* from,
                                                    void* to, size_t count);
// The text lasts as long as the plan.
NUMCAST_EXPORT numcast_status numcast_cast_plan_describe(const numcast_cast_plan* plan,
                                                         const char** text);
// Does nothing for null, like free.
NUMCAST_EXPORT void numcast_cast_plan_destroy(numcast_cast_plan* plan);

// Strides and the offset count elements. Null strides mean dense and row-major. `shape` may be null
// if `rank` is 0, and `data` if there are no elements.
typedef struct numcast_tensor {
  numcast_encoding encoding;
  const void* data;
  size_t size;
  size_t rank;
  const int64_t* shape;
  const int64_t* strides;
  size_t offset;
} numcast_tensor;

typedef struct numcast_mutable_tensor {
  numcast_encoding encoding;
  void* data;
  size_t size;
  size_t rank;
  const int64_t* shape;
  const int64_t* strides;
  size_t offset;
} numcast_mutable_tensor;

NUMCAST_EXPORT numcast_status numcast_cast_tensor(const numcast_tensor* from,
                                                  const numcast_mutable_tensor* to,
                                                  const numcast_cast_options* options);

// A tensor without its bytes.
typedef struct numcast_tensor_layout {
  numcast_encoding encoding;
  size_t rank;
  const int64_t* shape;
  const int64_t* strides;
  size_t offset;
} numcast_tensor_layout;

// A strided cast prepared once, as numcast_cast_plan is. It keeps its own copy of the layouts, and
// a run takes the flat arrays that they index.
typedef struct numcast_tensor_plan numcast_tensor_plan;

NUMCAST_EXPORT numcast_status numcast_tensor_plan_create(const numcast_tensor_layout* from,
                                                         const numcast_tensor_layout* to,
                                                         const numcast_cast_options* options,
                                                         numcast_tensor_plan** plan);
NUMCAST_EXPORT numcast_status numcast_tensor_plan_run(const numcast_tensor_plan* plan,
                                                      const numcast_array* from,
                                                      const numcast_mutable_array* to,
                                                      uint64_t seed, uint64_t first_index);
NUMCAST_EXPORT void numcast_tensor_plan_run_unchecked(const numcast_tensor_plan* plan,
                                                      const void* from, void* to);
NUMCAST_EXPORT void numcast_tensor_plan_destroy(numcast_tensor_plan* plan);

// Formats of your own: float_format.h and format_cast.h

enum {
  NUMCAST_NAN_CODES_IEEE = 0,
  NUMCAST_NAN_CODES_ALL_ONES = 1,
  NUMCAST_NAN_CODES_NEGATIVE_ZERO = 2,
  NUMCAST_NAN_CODES_NONE = 3
};

// The functions of this section also take these, as the overflow of a rounding to a format.
enum {
  NUMCAST_SATURATION_NONE = 17,
  NUMCAST_SATURATION_PROPAGATE = 18,
  NUMCAST_SATURATION_FINITE = 19
};

// A flag is 0 or 1.
typedef struct numcast_float_format {
  int32_t exponent_bits;
  int32_t mantissa_bits;
  int32_t bias;
  int32_t has_sign;
  int32_t has_subnormals;
  int32_t has_zero;
  int32_t has_infinity;
  int32_t nans;
} numcast_float_format;

// The IEEE-like format with these widths, whose other members the caller may then change.
NUMCAST_EXPORT numcast_float_format numcast_ieee_format(int32_t exponent_bits,
                                                        int32_t mantissa_bits);
NUMCAST_EXPORT numcast_status numcast_float_format_from_name(const char* name,
                                                             numcast_float_format* format);

NUMCAST_EXPORT numcast_status numcast_to_codes(const numcast_array* values,
                                               const numcast_float_format* format,
                                               const numcast_mutable_array* codes,
                                               const numcast_cast_options* options);
NUMCAST_EXPORT numcast_status numcast_from_codes(const numcast_array* codes,
                                                 const numcast_float_format* format,
                                                 const numcast_mutable_array* values,
                                                 const numcast_cast_options* options);
NUMCAST_EXPORT numcast_status numcast_round_trip(const numcast_array* values,
                                                 const numcast_float_format* format,
                                                 const numcast_mutable_array* out,
                                                 const numcast_cast_options* options);

// The same for one value: scalar/format_codes.h.
NUMCAST_EXPORT numcast_status numcast_to_code(double value, const numcast_float_format* format,
                                              const numcast_cast_options* options, uint32_t* code);
NUMCAST_EXPORT numcast_status numcast_from_code(uint32_t code, const numcast_float_format* format,
                                                double* value);
NUMCAST_EXPORT numcast_status numcast_round_trip_value(double value,
                                                       const numcast_float_format* format,
                                                       const numcast_cast_options* options,
                                                       double* result);

// Arithmetic: arithmetic.h

NUMCAST_EXPORT numcast_status numcast_add(const numcast_array* a, const numcast_array* b,
                                          const numcast_mutable_array* out,
                                          numcast_rounding rounding);
NUMCAST_EXPORT numcast_status numcast_subtract(const numcast_array* a, const numcast_array* b,
                                               const numcast_mutable_array* out,
                                               numcast_rounding rounding);
NUMCAST_EXPORT numcast_status numcast_multiply(const numcast_array* a, const numcast_array* b,
                                               const numcast_mutable_array* out,
                                               numcast_rounding rounding);
NUMCAST_EXPORT numcast_status numcast_divide(const numcast_array* a, const numcast_array* b,
                                             const numcast_mutable_array* out,
                                             numcast_rounding rounding);
NUMCAST_EXPORT numcast_status numcast_fused_multiply_add(const numcast_array* a,
                                                         const numcast_array* b,
                                                         const numcast_array* c,
                                                         const numcast_mutable_array* out,
                                                         numcast_rounding rounding);
NUMCAST_EXPORT numcast_status numcast_sqrt(const numcast_array* x, const numcast_mutable_array* out,
                                           numcast_rounding rounding);
NUMCAST_EXPORT numcast_status numcast_reciprocal(const numcast_array* x,
                                                 const numcast_mutable_array* out,
                                                 numcast_rounding rounding);

// reduce_precision.h
NUMCAST_EXPORT numcast_status numcast_reduce_precision(const numcast_array* x,
                                                       const numcast_mutable_array* out,
                                                       int32_t exponent_bits,
                                                       int32_t mantissa_bits);

// Bitwise operations: bitwise.h

NUMCAST_EXPORT numcast_status numcast_bitwise_and(const numcast_array* a, const numcast_array* b,
                                                  const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_bitwise_or(const numcast_array* a, const numcast_array* b,
                                                 const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_bitwise_xor(const numcast_array* a, const numcast_array* b,
                                                  const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_bitwise_not(const numcast_array* x,
                                                  const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_population_count(const numcast_array* x,
                                                       const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_count_leading_zeros(const numcast_array* x,
                                                          const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_count_trailing_zeros(const numcast_array* x,
                                                           const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_shift_left(const numcast_array* x,
                                                 const numcast_array* counts,
                                                 const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_shift_right_logical(const numcast_array* x,
                                                          const numcast_array* counts,
                                                          const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_shift_right_arithmetic(const numcast_array* x,
                                                             const numcast_array* counts,
                                                             const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_rotate_left(const numcast_array* x,
                                                  const numcast_array* counts,
                                                  const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_rotate_right(const numcast_array* x,
                                                   const numcast_array* counts,
                                                   const numcast_mutable_array* out);

// Comparisons, classes and selection: relational.h

NUMCAST_EXPORT numcast_status numcast_is_equal(const numcast_array* a, const numcast_array* b,
                                               const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_is_not_equal(const numcast_array* a, const numcast_array* b,
                                                   const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_is_greater(const numcast_array* a, const numcast_array* b,
                                                 const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_is_greater_equal(const numcast_array* a,
                                                       const numcast_array* b,
                                                       const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_is_less(const numcast_array* a, const numcast_array* b,
                                              const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_is_less_equal(const numcast_array* a, const numcast_array* b,
                                                    const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_is_less_greater(const numcast_array* a,
                                                      const numcast_array* b,
                                                      const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_is_ordered(const numcast_array* a, const numcast_array* b,
                                                 const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_is_unordered(const numcast_array* a, const numcast_array* b,
                                                   const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_is_finite(const numcast_array* x,
                                                const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_is_inf(const numcast_array* x,
                                             const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_is_nan(const numcast_array* x,
                                             const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_is_normal(const numcast_array* x,
                                                const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_sign_bit(const numcast_array* x,
                                               const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_select(const numcast_array* if_false,
                                             const numcast_array* if_true,
                                             const numcast_array* condition,
                                             const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_bit_select(const numcast_array* if_clear,
                                                 const numcast_array* if_set,
                                                 const numcast_array* mask,
                                                 const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_any(const numcast_array* mask, int32_t* result);
NUMCAST_EXPORT numcast_status numcast_all(const numcast_array* mask, int32_t* result);

// Reductions: reduction.h

NUMCAST_EXPORT numcast_status numcast_reduce_min(const numcast_array* x,
                                                 const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_reduce_max(const numcast_array* x,
                                                 const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_reduce_max_magnitude(const numcast_array* x,
                                                           const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_reduce_sum(const numcast_array* x,
                                                 const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_reduce_and(const numcast_array* x,
                                                 const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_reduce_or(const numcast_array* x,
                                                const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_reduce_xor(const numcast_array* x,
                                                 const numcast_mutable_array* out);
NUMCAST_EXPORT numcast_status numcast_count_set_bits(const numcast_array* x, uint64_t* result);

// Schemes: scheme.h and quantize.h
//
//   numcast_scheme scheme;
//   numcast_quantize_plan* plan;
//   numcast_scheme_from_ggml_type(GGML_TYPE_Q8_0, &scheme);
//   numcast_quantize_plan_create(&scheme, &f32, NULL, &plan);
//   numcast_quantize_plan_quantize_unchecked(plan, row, 1, 4096, blocks, NULL, NULL);

typedef int32_t numcast_scale_rule;
enum {
  NUMCAST_SCALE_RULE_FLOOR = 0,
  NUMCAST_SCALE_RULE_EVEN = 1,
  NUMCAST_SCALE_RULE_CEIL = 2,
  NUMCAST_SCALE_RULE_RCEIL = 3,
  NUMCAST_SCALE_RULE_SEARCH = 4,
  NUMCAST_SCALE_RULE_NEAREST = 5,
  NUMCAST_SCALE_RULE_FINITE_EVEN = 6,
  NUMCAST_SCALE_RULE_FINITE_RCEIL = 7
};

typedef int32_t numcast_zero_point;
enum { NUMCAST_ZERO_POINT_NONE = 0, NUMCAST_ZERO_POINT_ELEMENT = 1, NUMCAST_ZERO_POINT_OFFSET = 2 };

typedef int32_t numcast_quotient_rule;
enum {
  NUMCAST_QUOTIENT_RULE_EXACT = 0,
  NUMCAST_QUOTIENT_RULE_ONNX = 1,
  NUMCAST_QUOTIENT_RULE_RECIPROCAL = 2
};

typedef int32_t numcast_scale_order;
enum {
  NUMCAST_SCALE_ORDER_ROW_MAJOR = 0,
  NUMCAST_SCALE_ORDER_128X4 = 1,
  NUMCAST_SCALE_ORDER_COLUMN_MAJOR = 2,
  NUMCAST_SCALE_ORDER_PADDED_COLUMNS = 3,
  NUMCAST_SCALE_ORDER_PACKED_COLUMNS = 4
};

// Take one by its name or type code, and change what you need. A flag is 0 or 1. One of ggml's
// types has 0 for its element and its scale.
typedef struct numcast_scheme {
  numcast_type element;  // Elements that no type has, such as int3, have a number above 255.
  numcast_type scale;
  size_t tile_rows;  // SIZE_MAX is all of them.
  size_t tile_columns;
  int32_t tile_crosses_rows;
  numcast_scale_rule scale_rule;
  numcast_zero_point zero_point;
  numcast_type zero_point_type;
  int32_t has_tensor_scale;
  numcast_quotient_rule quotient;
  int32_t min_element;
  int32_t max_element;
  const float* codebook;  // It may be null.
  int32_t unit_bits;
  numcast_packing packing;
  int32_t offset_binary;
  int32_t pads_zero_point_rows;
  int32_t transposed;
  numcast_scale_order scale_order;
  int32_t ggml_type;
  size_t block_bytes;
} numcast_scheme;

// Room for the name of any scheme, with its zero byte.
#define NUMCAST_SCHEME_NAME_CAPACITY 80

NUMCAST_EXPORT numcast_status numcast_scheme_from_name(const char* name, numcast_scheme* scheme);
NUMCAST_EXPORT numcast_status numcast_scheme_from_ggml_type(int32_t type, numcast_scheme* scheme);
// Gives the scheme elements of this format, as WithElements does.
NUMCAST_EXPORT numcast_status numcast_scheme_set_element_format(numcast_scheme* scheme,
                                                                const numcast_float_format* format);
NUMCAST_EXPORT numcast_status numcast_scheme_name(const numcast_scheme* scheme, char* text,
                                                  size_t capacity);

typedef struct numcast_matrix_shape {
  size_t rows;
  size_t columns;
  size_t value_stride;
  size_t element_stride;
} numcast_matrix_shape;

// A part that the scheme lacks is left out: an array has a count of 0, and the tensor scale is 0.
// As in C++, that may also be 1, which changes no value.
typedef struct numcast_quantized {
  numcast_array elements;
  numcast_array scales;
  numcast_array zero_points;
  float tensor_scale;
} numcast_quantized;

typedef struct numcast_mutable_quantized {
  numcast_mutable_array elements;
  numcast_mutable_array scales;
  numcast_mutable_array zero_points;
  float tensor_scale;  // Gets the one that was used, which is 1 for a scheme without any.
} numcast_mutable_quantized;

enum { NUMCAST_GGML_ENCODER_FILE = 0, NUMCAST_GGML_ENCODER_X86 = 1 };

// The scale rule and the quotient are the scheme's.
typedef struct numcast_quantize_options {
  size_t struct_size;
  numcast_rounding rounding;
  float tensor_scale;  // 0 leaves it out.
  uint64_t seed;
  uint64_t first_index;
  int32_t ggml_encoder;  // As GgmlEncoder in quantize_options.h.
  int32_t unused;        // 0. It leaves the struct no padding, where a later member would lie.
  // As Importance in quantize_options.h. With any weights, the scale rule is the search.
  const float* importance;
  size_t importance_count;
  float min_scale;  // These two are as in quantize_options.h, and 0 leaves one out.
  float max_scale;
} numcast_quantize_options;

// Sets each array's encoding, size and count. The caller then gives each its data.
NUMCAST_EXPORT numcast_status numcast_quantized_sizes(const numcast_scheme* scheme,
                                                      const numcast_matrix_shape* shape,
                                                      numcast_mutable_quantized* parts);

NUMCAST_EXPORT numcast_status numcast_quantize(const numcast_scheme* scheme,
                                               const numcast_array* values,
                                               const numcast_matrix_shape* shape,
                                               numcast_mutable_quantized* out,
                                               const numcast_quantize_options* options);
NUMCAST_EXPORT numcast_status numcast_compute_tensor_scale(const numcast_scheme* scheme,
                                                           const numcast_array* values,
                                                           const numcast_matrix_shape* shape,
                                                           const numcast_quantize_options* options,
                                                           float* tensor_scale);
// In these two, `zero_points` may be null.
NUMCAST_EXPORT numcast_status numcast_compute_scales(const numcast_scheme* scheme,
                                                     const numcast_array* values,
                                                     const numcast_matrix_shape* shape,
                                                     const numcast_mutable_array* scales,
                                                     const numcast_mutable_array* zero_points,
                                                     const numcast_quantize_options* options);
NUMCAST_EXPORT numcast_status numcast_quantize_with_scales(
    const numcast_scheme* scheme, const numcast_array* values, const numcast_matrix_shape* shape,
    const numcast_array* scales, const numcast_array* zero_points,
    const numcast_mutable_array* elements, const numcast_quantize_options* options);
NUMCAST_EXPORT numcast_status numcast_dequantize(const numcast_scheme* scheme,
                                                 const numcast_quantized* in,
                                                 const numcast_matrix_shape* shape,
                                                 const numcast_mutable_array* values,
                                                 const numcast_cast_options* options);

typedef struct numcast_quantized_matrix {
  numcast_scheme scheme;
  numcast_quantized parts;
  numcast_matrix_shape shape;
} numcast_quantized_matrix;

NUMCAST_EXPORT numcast_status numcast_exact_value_type(const numcast_quantized_matrix* matrix,
                                                       numcast_type* type);

// Threads can share a plan. It keeps its own copy of the scheme.
typedef struct numcast_quantize_plan numcast_quantize_plan;

NUMCAST_EXPORT numcast_status numcast_quantize_plan_create(const numcast_scheme* scheme,
                                                           const numcast_encoding* values,
                                                           const numcast_quantize_options* options,
                                                           numcast_quantize_plan** plan);
NUMCAST_EXPORT numcast_status numcast_quantize_plan_quantize(const numcast_quantize_plan* plan,
                                                             const numcast_array* values,
                                                             const numcast_matrix_shape* shape,
                                                             numcast_mutable_quantized* out);
NUMCAST_EXPORT numcast_status numcast_quantize_plan_dequantize(const numcast_quantize_plan* plan,
                                                               const numcast_quantized* in,
                                                               const numcast_matrix_shape* shape,
                                                               const numcast_mutable_array* values);
// These three check nothing. An array that the scheme lacks may be null.
NUMCAST_EXPORT void numcast_quantize_plan_quantize_unchecked(const numcast_quantize_plan* plan,
                                                             const void* values, size_t rows,
                                                             size_t columns, void* elements,
                                                             void* scales, void* zero_points);
NUMCAST_EXPORT void numcast_quantize_plan_quantize_with_scales_unchecked(
    const numcast_quantize_plan* plan, const void* values, const void* scales,
    const void* zero_points, size_t rows, size_t columns, void* elements);
NUMCAST_EXPORT void numcast_quantize_plan_dequantize_unchecked(const numcast_quantize_plan* plan,
                                                               const void* elements,
                                                               const void* scales,
                                                               const void* zero_points, size_t rows,
                                                               size_t columns, void* values);
NUMCAST_EXPORT void numcast_quantize_plan_destroy(numcast_quantize_plan* plan);

// For a plan whose scheme has a tensor scale, which each call can bring. These check nothing
// either.
NUMCAST_EXPORT float numcast_quantize_plan_compute_tensor_scale_unchecked(
    const numcast_quantize_plan* plan, const void* values, size_t count);
NUMCAST_EXPORT void numcast_quantize_plan_quantize_with_tensor_scale_unchecked(
    const numcast_quantize_plan* plan, const void* values, size_t rows, size_t columns,
    void* elements, void* scales, void* zero_points, float tensor_scale);
NUMCAST_EXPORT void numcast_quantize_plan_dequantize_with_tensor_scale_unchecked(
    const numcast_quantize_plan* plan, const void* elements, const void* scales,
    const void* zero_points, size_t rows, size_t columns, void* values, float tensor_scale);

// Tensors of any rank, and slices for threads: geometry.h and quantize_options.h

// All of C++'s MatrixShape. With 0 for the last two members it is one plain matrix.
typedef struct numcast_stack_shape {
  numcast_matrix_shape matrix;
  size_t height;
  size_t column_step;
} numcast_stack_shape;

typedef struct numcast_statistics {
  double least;
  double greatest;
  int32_t all_finite;
  numcast_type type;
} numcast_statistics;

// Wherever a function takes a slice, null means all of the work.
typedef struct numcast_slice {
  size_t index;
  size_t count;
  const numcast_statistics* statistics;  // It may be null.
} numcast_slice;

// The shape of a dense tensor whose rows run along `axis`. The last axis is -1.
NUMCAST_EXPORT numcast_status numcast_shape_along(size_t rank, const int64_t* sizes, int32_t axis,
                                                  numcast_stack_shape* shape);
// As numcast_quantized_sizes.
NUMCAST_EXPORT numcast_status numcast_stack_sizes(const numcast_scheme* scheme,
                                                  const numcast_stack_shape* shape,
                                                  numcast_mutable_quantized* parts);
NUMCAST_EXPORT numcast_status numcast_gather_statistics(const numcast_scheme* scheme,
                                                        const numcast_array* values,
                                                        const numcast_stack_shape* shape,
                                                        const numcast_slice* slice,
                                                        numcast_statistics* statistics);
// Makes `*total` the statistics of the values of both.
NUMCAST_EXPORT numcast_status numcast_merge_statistics(numcast_statistics* total,
                                                       const numcast_statistics* more);
NUMCAST_EXPORT numcast_status numcast_quantize_slice(const numcast_scheme* scheme,
                                                     const numcast_array* values,
                                                     const numcast_stack_shape* shape,
                                                     numcast_mutable_quantized* out,
                                                     const numcast_quantize_options* options,
                                                     const numcast_slice* slice);
NUMCAST_EXPORT numcast_status numcast_dequantize_slice(const numcast_scheme* scheme,
                                                       const numcast_quantized* in,
                                                       const numcast_stack_shape* shape,
                                                       const numcast_mutable_array* values,
                                                       const numcast_cast_options* options,
                                                       const numcast_slice* slice);
// With a tensor scale of 0, the call takes the plan's, or else computes one.
NUMCAST_EXPORT numcast_status numcast_quantize_plan_quantize_slice(
    const numcast_quantize_plan* plan, const numcast_array* values,
    const numcast_stack_shape* shape, numcast_mutable_quantized* out, float tensor_scale,
    const numcast_slice* slice);
NUMCAST_EXPORT numcast_status numcast_quantize_plan_dequantize_slice(
    const numcast_quantize_plan* plan, const numcast_quantized* in,
    const numcast_stack_shape* shape, const numcast_mutable_array* values,
    const numcast_slice* slice);

// Loss: loss.h

typedef struct numcast_sum_of_squares {
  double fraction;
  int32_t exponent;
} numcast_sum_of_squares;

// All zeros is no loss.
typedef struct numcast_loss {
  uint64_t overflowed;
  uint64_t lost_infinities;
  uint64_t lost_nans;
  uint64_t became_nan;
  uint64_t clipped;
  uint64_t lost_imaginary;
  uint64_t became_zero;
  numcast_sum_of_squares error_squares;
  numcast_sum_of_squares source_squares;
  int32_t screened;
  double error_norm;  // These three follow from the sums, and are never read.
  double source_norm;
  double relative_error;
} numcast_loss;

NUMCAST_EXPORT numcast_status numcast_measure_cast_loss(const numcast_array* source,
                                                        const numcast_array* result,
                                                        const numcast_cast_options* options,
                                                        numcast_loss* loss);
NUMCAST_EXPORT numcast_status
numcast_measure_dequantize_loss(const numcast_quantized_matrix* source, const numcast_array* result,
                                const numcast_cast_options* options, numcast_loss* loss);
NUMCAST_EXPORT numcast_status numcast_measure_quantize_loss(const numcast_array* source,
                                                            const numcast_quantized_matrix* result,
                                                            numcast_loss* loss);
NUMCAST_EXPORT numcast_status numcast_screen_cast_loss(const numcast_array* source,
                                                       const numcast_array* result,
                                                       const numcast_cast_options* options,
                                                       numcast_loss* loss);
NUMCAST_EXPORT numcast_status numcast_screen_dequantize_loss(const numcast_quantized_matrix* source,
                                                             const numcast_array* result,
                                                             const numcast_cast_options* options,
                                                             numcast_loss* loss);
NUMCAST_EXPORT numcast_status numcast_screen_quantize_loss(const numcast_array* source,
                                                           const numcast_quantized_matrix* result,
                                                           const numcast_quantize_options* options,
                                                           numcast_loss* loss);
// *total += *more
NUMCAST_EXPORT numcast_status numcast_add_loss(numcast_loss* total, const numcast_loss* more);

// Affine quantization: linear_quantization.h

// Lets the number of scales decide the axis, as leaving it out does in C++ and Python.
#define NUMCAST_NO_AXIS INT32_MIN

typedef struct numcast_linear_options {
  size_t struct_size;
  size_t rank;  // 0, with a null shape, means one dimension.
  const int64_t* shape;
  size_t block_size;
  int32_t axis;            // 0 is the first one, and -1 the last.
  numcast_type precision;  // 0 stands for f32.
  numcast_rounding rounding;
  int32_t no_saturation;
  uint64_t seed;
  uint64_t first_index;
  size_t slice_index;
  size_t slice_count;  // 0 stands for 1.
} numcast_linear_options;

// `zero_points` may be null.
NUMCAST_EXPORT numcast_status numcast_quantize_linear(const numcast_array* values,
                                                      const numcast_array* scales,
                                                      const numcast_array* zero_points,
                                                      const numcast_mutable_array* elements,
                                                      const numcast_linear_options* options);
NUMCAST_EXPORT numcast_status numcast_dequantize_linear(const numcast_array* elements,
                                                        const numcast_array* scales,
                                                        const numcast_array* zero_points,
                                                        const numcast_mutable_array* values,
                                                        const numcast_linear_options* options);

// NOLINTEND(performance-enum-size)

#ifdef __cplusplus
}
#endif

#endif  // NUMCAST_C_API_H_
