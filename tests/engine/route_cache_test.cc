// What the cache of routes keeps, and for how long.
#include <gtest/gtest.h>

#include <cstddef>
#include <cstdlib>

#include "numcast/cast.h"
#include "support/matchers.h"

#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 33
#include <dlfcn.h>
#include <malloc.h>

namespace numcast::test {
namespace {

std::size_t HeapInUse() { return mallinfo2().uordblks; }

class RouteCache : public testing::Test {
  void SetUp() override {
    const std::size_t before = HeapInUse();
    void* volatile probe = std::malloc(10'000);
    const bool counts = HeapInUse() != before;
    std::free(probe);
    if (!counts) GTEST_SKIP() << "a sanitizer has replaced malloc";
  }
};

TEST_F(RouteCache, HasOneEntryForAllSpellings) {
  const auto plan_spellings = [](PrimitiveType type, Packing packing, Rounding rounding) {
    for (const ByteOrder order : {ByteOrder::kLittle, ByteOrder::kBig}) {
      for (int ignored = 0; IsValid(static_cast<Packing>(ignored)); ++ignored) {
        ASSERT_TRUE(CastPlan::Create({PrimitiveType::kF8E5M2, order, static_cast<Packing>(ignored)},
                                     {type, order, packing}, rounding)
                        .ok());
      }
    }
  };
  const std::size_t at_start = HeapInUse();
  ASSERT_TRUE(CastPlan::Create(PrimitiveType::kF8E5M2, PrimitiveType::kS4).ok());
  const std::size_t with_one = HeapInUse();
  plan_spellings(PrimitiveType::kS4, Packing::kDefault, Rounding::kDefault);
  plan_spellings(PrimitiveType::kS4, Packing::kLowFirst, Rounding::kTowardZero);
  const std::size_t with_all = HeapInUse();
  EXPECT_GT(with_one, at_start);
  EXPECT_EQ(with_all, with_one);
}

#if defined(NUMCAST_PLUGIN)
TEST_F(RouteCache, GoesWithAnUnloadedLibrary) {
  const auto use_plugin = [] {
    void* plugin = dlopen(NUMCAST_PLUGIN, RTLD_NOW | RTLD_LOCAL);
    if (plugin == nullptr) return std::size_t{0};
    EXPECT_TRUE(reinterpret_cast<bool (*)()>(dlsym(plugin, "PlanEveryPair"))());
    const std::size_t while_loaded = HeapInUse();
    dlclose(plugin);
    return while_loaded;
  };
  const std::size_t before = HeapInUse();
  ASSERT_GT(use_plugin(), before + 500'000);
  EXPECT_LT(HeapInUse(), before + 50'000);
}
#endif

}  // namespace
}  // namespace numcast::test
#endif
