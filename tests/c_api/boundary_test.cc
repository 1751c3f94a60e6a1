// What all C functions share: enumerators, errors, option structs and failed allocations.
#include <gtest/gtest.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <new>
#include <thread>

#include "absl/base/config.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "c_api/calls.h"
#include "numcast/framework_dtype.h"
#include "numcast/rounding.h"
#include "numcast/scheme.h"

#if defined(ABSL_HAVE_ADDRESS_SANITIZER)
#include <sanitizer/lsan_interface.h>
#endif

namespace {
// Allocations fail while this is 0, and a positive number counts down to that.
thread_local int allocations_left = -1;
}  // namespace

__attribute__((noinline)) void* operator new(std::size_t size, const std::nothrow_t&) noexcept {
  if (allocations_left == 0) return nullptr;
  if (allocations_left > 0) --allocations_left;
  return std::malloc(size + 1);
}
void* operator new(std::size_t size) {
  if (void* memory = operator new(size, std::nothrow)) return memory;
  throw std::bad_alloc();
}
__attribute__((noinline)) void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { operator delete(memory); }

namespace numcast::test {
namespace {

using Enumerators = std::map<std::string, int>;

// Each "PREFIXNAME = number" in the C header.
Enumerators InHeader(const std::string& prefix) {
  Enumerators found;
  std::ifstream header(NUMCAST_C_HEADER);
  for (std::string previous, word; header >> word; previous = word) {
    if (word == "=" && previous.rfind(prefix, 0) == 0)
      header >> found[previous.substr(prefix.size())];
  }
  return found;
}

template <typename Enum>
Enumerators InLibrary() {
  Enumerators found;
  for (int number = 0; number < 256; ++number) {
    const std::string name(Name(static_cast<Enum>(number)));
    if (name != "invalid")
      found[absl::StrReplaceAll(absl::AsciiStrToUpper(name), {{"-", "_"}})] = number;
  }
  return found;
}

TEST(CHeader, HasEveryEnumeratorOfTheLibrary) {
  EXPECT_EQ(InHeader("NUMCAST_TYPE_"), InLibrary<PrimitiveType>());
  EXPECT_EQ(InHeader("NUMCAST_PACKING_"), InLibrary<Packing>());
  EXPECT_EQ(InHeader("NUMCAST_FRAMEWORK_"), InLibrary<Framework>());
  EXPECT_EQ(InHeader("NUMCAST_ROUNDING_"), InLibrary<Rounding>());
  EXPECT_EQ(InHeader("NUMCAST_OVERFLOW_"), InLibrary<Overflow>());
  EXPECT_EQ(InHeader("NUMCAST_SCALE_RULE_"), InLibrary<ScaleRule>());
  EXPECT_EQ(InHeader("NUMCAST_ZERO_POINT_"), InLibrary<ZeroPoint>());
  EXPECT_EQ(InHeader("NUMCAST_QUOTIENT_RULE_"), InLibrary<QuotientRule>());
  EXPECT_EQ(InHeader("NUMCAST_SCALE_ORDER_"), InLibrary<ScaleOrder>());
  EXPECT_EQ(static_cast<std::size_t>(numcast_type_count()), InHeader("NUMCAST_TYPE_").size());
}

TEST(CApi, EveryDtypeNameEndsWhereItShould) {
  for (const Framework framework : AllFrameworks()) {
    for (const FrameworkDtype& dtype : AllDtypes(framework)) {
      EXPECT_EQ(std::strlen(dtype.name.data()), dtype.name.size());  // NOLINT(*-stringview-data-*)
    }
  }
}

class CCast : public testing::Test {
 protected:
  numcast_status Cast(const void* options = nullptr) {
    return numcast_cast(&from_.in, &to_.out, static_cast<const numcast_cast_options*>(options));
  }

  CArray<float> from_{NUMCAST_TYPE_F32, {1.5f}};
  CArray<std::uint8_t> to_{NUMCAST_TYPE_U8, {7}};
};

TEST_F(CCast, RefusesNumbersOutsideTheEnums) {
  numcast_cast_options options = {sizeof options, 0, 0, 0, 0};
  const std::pair<std::int32_t*, std::string> members[] = {
      {&from_.in.encoding.type, "from's type"},
      {&to_.out.encoding.order, "to's byte order"},
      {&to_.out.encoding.packing, "to's packing"},
      {&options.rounding, "rounding"},
      {&options.overflow, "overflow"}};
  for (const auto& [member, name] : members) {
    const std::int32_t valid = *member;
    for (const std::int32_t bad : {99, -1, valid + 256, valid - 256, INT32_MIN + valid}) {
      *member = bad;
      EXPECT_TRUE(Fails(Cast(&options), name + ": " + std::to_string(bad)));
    }
    *member = valid;
  }
  EXPECT_EQ(to_.values[0], 7);

  numcast_dtype dtype;
  numcast_type_info info;
  std::size_t size = 0;
  EXPECT_TRUE(Fails(numcast_dtype_for(0, NUMCAST_TYPE_F32, &dtype), "framework: 0"));
  EXPECT_TRUE(Fails(numcast_get_type_info(numcast_type_count() + 1, &info), "type: "));
  EXPECT_TRUE(Fails(numcast_sqrt(&from_.in, &from_.out, 257), "rounding: 257"));
  EXPECT_TRUE(Fails(numcast_byte_size(&from_.in.encoding, SIZE_MAX, &size), "overflows"));
}

TEST_F(CCast, NullDataIsAnErrorUnlessThereAreNoElements) {
  from_.in.data = nullptr;
  EXPECT_TRUE(Fails(Cast(), "null"));
  from_.in.count = to_.out.count = 0;
  EXPECT_EQ(Cast(), NUMCAST_OK);
}

TEST_F(CCast, TakesTheOptionsOfANewerHeaderUnlessItSetsANewOne) {
  struct {
    numcast_cast_options known;
    std::uint64_t added;
  } newer = {{sizeof newer, NUMCAST_ROUNDING_UP, 0, 0, 0}, 1};
  EXPECT_TRUE(Fails(Cast(&newer), "this version of numcast", NUMCAST_UNSUPPORTED));
  newer.added = 0;
  EXPECT_EQ(Cast(&newer), NUMCAST_OK);
  EXPECT_EQ(to_.values[0], 2);

  // An older caller's struct is followed by anything.
  newer = {{sizeof newer.known, NUMCAST_ROUNDING_DOWN, 0, 0, 0}, 1};
  EXPECT_EQ(Cast(&newer), NUMCAST_OK);
  EXPECT_EQ(to_.values[0], 1);
  for (const std::size_t size : {std::size_t{0}, sizeof newer.known - 1}) {
    newer.known.struct_size = size;
    EXPECT_TRUE(Fails(Cast(&newer), "struct_size is " + std::to_string(size)));
  }
}

TEST_F(CCast, EachThreadKeepsItsLatestError) {
  numcast_type type = 0;
  EXPECT_TRUE(Fails(numcast_type_from_name("f\n8", &type), "'f\\n8' names no type"));
  std::thread([] {
    EXPECT_STREQ(numcast_last_error(), "");
    EXPECT_TRUE(Fails(numcast_cast(nullptr, nullptr, nullptr), "null"));
  }).join();
  EXPECT_EQ(Cast(), NUMCAST_OK);
  EXPECT_STREQ(numcast_last_error(), "'f\\n8' names no type; names look like f8e4m3fn");
}

TEST_F(CCast, ALongMessageIsCut) {
  const std::vector<std::int64_t> huge(64, INT64_MAX), other(64, INT64_MAX - 1);
  const numcast_tensor from = {from_.in.encoding, from_.in.data, 4, 64, huge.data(), nullptr, 0};
  const numcast_mutable_tensor to = {to_.out.encoding, to_.out.data, 1, 64,
                                     other.data(),     nullptr,      0};
  EXPECT_TRUE(Fails(numcast_cast_tensor(&from, &to, nullptr), ""));
  EXPECT_EQ(std::strlen(numcast_last_error()), std::size_t{NUMCAST_MAX_ERROR_LENGTH});
}

TEST_F(CCast, AFailedAllocationIsAStatus) {
#if defined(_WIN32)
  GTEST_SKIP() << "a DLL does not see the program's operator new";
#endif
  // Fails the first allocation of a call, then the second, until the call has enough.
  const auto with_enough_memory = [](const auto& call) {
#if defined(ABSL_HAVE_ADDRESS_SANITIZER)
    // Code built without exceptions runs no destructor on the way out; docs/c-api.md says so.
    const __lsan::ScopedDisabler half_built_strings_are_lost;
#endif
    for (int allowed = 0;; ++allowed) {
      allocations_left = allowed;
      const numcast_status status = call();
      allocations_left = -1;
      if (status == NUMCAST_OUT_OF_MEMORY) {
        EXPECT_TRUE(Fails(status, "memory", NUMCAST_OUT_OF_MEMORY));
      } else {
        EXPECT_GT(allowed, 0);
        return status;
      }
    }
  };
  const numcast_encoding narrow = {NUMCAST_TYPE_F8E3M4, 0, 0};
  numcast_cast_plan* plan = nullptr;
  EXPECT_EQ(with_enough_memory([&] {
              return numcast_cast_plan_create(&narrow, &to_.out.encoding, nullptr, &plan);
            }),
            NUMCAST_OK);
  EXPECT_TRUE(Fails(
      with_enough_memory([&] { return numcast_cast_plan_run(plan, &from_.in, &to_.out, 0, 0); }),
      "the plan is for"));

  from_.in.encoding = narrow;
  allocations_left = 0;
  const numcast_status status = numcast_cast_plan_run(plan, &from_.in, &to_.out, 0, 0);
  allocations_left = -1;
  EXPECT_EQ(status, NUMCAST_OK) << "a run needs no memory";
  numcast_cast_plan_destroy(plan);
}

}  // namespace
}  // namespace numcast::test
