#include "support/environment.h"

#include <gtest/gtest.h>
#if defined(_WIN32)
#include <windows.h>
#else
#include <sys/mman.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <cstdlib>
#include <random>
#include <string>

#include "numcast/backend.h"
#include "support/backends.h"

namespace numcast::test {
namespace {

// The control bits of the vector unit, and those of them that flush subnormals.
#if defined(__x86_64__)
constexpr unsigned long kFlushBits = 0x8040;
unsigned long ReadControl() { return __builtin_ia32_stmxcsr() & ~0x3fu; }
void WriteControl(unsigned long bits) { __builtin_ia32_ldmxcsr(static_cast<unsigned>(bits)); }
#elif defined(__aarch64__)
// FZ and FZ16. DN and AHP change NaNs and the f16 format.
constexpr unsigned long kFlushBits = 1ul << 24 | 1ul << 19 | 1ul << 25 | 1ul << 26;
unsigned long ReadControl() {
  unsigned long bits = 0;
  asm volatile("mrs %0, fpcr" : "=r"(bits));
  return bits;
}
void WriteControl(unsigned long bits) { asm volatile("msr fpcr, %0" : : "r"(bits)); }
#else
constexpr unsigned long kFlushBits = 0;
unsigned long ReadControl() { return 0; }
void WriteControl(unsigned long) {}
#endif

}  // namespace

void ForEachBackend(const std::function<void()>& body) {
  const Build before = Build::Active();
  const std::vector<Build> builds = BuildsUpTo(Build::Best());
  for (const Build build : builds) {
    SCOPED_TRACE(build.name());
    ASSERT_TRUE(build.Activate());
    body();
  }
  ASSERT_TRUE(before.Activate());
  static const char* const expected = std::getenv("NUMCAST_TEST_BACKENDS");
  if (expected != nullptr) {
    EXPECT_EQ(BackendsOf(builds), expected) << "the back ends that ran";
  }
}

bool ThinnedOut(unsigned long limit) {
  static const char* const text = std::getenv("NUMCAST_TEST_THINNING");
  static const unsigned long one_in = text == nullptr ? 1 : std::stoul(text);
  static std::minstd_rand random;
  return one_in > 1 && random() % std::min(one_in, limit) != 0;
}

HostileFloatMode::HostileFloatMode() {
  std::fegetenv(&saved_);
  saved_control_ = ReadControl();
  std::fesetround(FE_UPWARD);
  WriteControl(ReadControl() | kFlushBits);
  control_ = ReadControl();
}

HostileFloatMode::~HostileFloatMode() {
  EXPECT_EQ(ReadControl(), control_);
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
  std::fesetenv(&saved_);
  WriteControl(saved_control_);  // MinGW's fesetenv leaves the flush bits.
}

#if defined(_WIN32)
GuardedBuffer::GuardedBuffer(std::size_t capacity) {
  constexpr std::size_t kPage = 4096;
  const std::size_t usable = (capacity / kPage + 1) * kPage;
  void* start = VirtualAlloc(nullptr, usable + 2 * kPage, MEM_RESERVE, PAGE_NOACCESS);
  mapping_ = {static_cast<std::byte*>(start), usable + 2 * kPage};
  usable_ = mapping_.subspan(kPage, usable);
  EXPECT_NE(VirtualAlloc(usable_.data(), usable, MEM_COMMIT, PAGE_READWRITE), nullptr);
}

GuardedBuffer::~GuardedBuffer() { VirtualFree(mapping_.data(), 0, MEM_RELEASE); }
#else
GuardedBuffer::GuardedBuffer(std::size_t capacity) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t usable = (capacity / page + 1) * page;
  void* start = mmap(nullptr, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mapping_ = {static_cast<std::byte*>(start), usable + 2 * page};
  usable_ = mapping_.subspan(page, usable);
  EXPECT_EQ(mprotect(usable_.data(), usable, PROT_READ | PROT_WRITE), 0);
}

GuardedBuffer::~GuardedBuffer() { munmap(mapping_.data(), mapping_.size()); }
#endif

}  // namespace numcast::test
