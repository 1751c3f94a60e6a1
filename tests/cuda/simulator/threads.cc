// Each thread that has to wait gets a fiber of its own.
#include <ucontext.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

#include "cuda_runtime.h"

dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace simulator {

Settings settings;
Counts counts;

namespace {

constexpr unsigned kMostThreads = 1024, kWarp = 32;
constexpr std::size_t kStackBytes = 128 << 10;

struct Barrier {
  unsigned arrived = 0, round = 0;
};

struct Fiber {
  ucontext_t context;
  std::unique_ptr<char[]> stack;
  bool is_done = false;
  const Barrier* awaited = nullptr;
  unsigned round = 0;
};

struct Block {
  const std::function<void()>* thread = nullptr;
  unsigned started = 0;
  Barrier all, warps[kMostThreads / kWarp];
  // A lane may write for the next shuffle before its partner has read this one.
  std::uint32_t slots[2][kMostThreads] = {};
};

Block block;
Fiber fibers[kMostThreads];
Fiber* running = nullptr;
ucontext_t scheduler;

[[noreturn]] void Die(const char* why) {
  std::fprintf(stderr, "block %u: %s\n", blockIdx.x, why);
  std::abort();
}

unsigned InOrder(unsigned number, unsigned count) {
  return settings.is_reversed ? count - 1 - number : number;
}

void RunThreads() {
  while (block.started < blockDim.x) {
    threadIdx.x = InOrder(block.started++, blockDim.x);
    (*block.thread)();
  }
  running->is_done = true;
}

void Await(Barrier& barrier, unsigned threads) {
  running->awaited = &barrier;
  running->round = barrier.round;
  if (++barrier.arrived == threads) barrier = {0, barrier.round + 1};
  const dim3 own = threadIdx;
  swapcontext(&running->context, &scheduler);
  threadIdx = own;
}

void Resume(Fiber& fiber) {
  running = &fiber;
  swapcontext(&scheduler, &fiber.context);
}

void Start(Fiber& fiber) {
  if (!fiber.stack) fiber.stack.reset(new char[kStackBytes]);
  getcontext(&fiber.context);
  fiber.context.uc_stack = {fiber.stack.get(), 0, kStackBytes};
  fiber.context.uc_link = &scheduler;
  fiber.is_done = false;
  makecontext(&fiber.context, RunThreads, 0);
  Resume(fiber);
}

// The earliest thread that can run does, so a warp gets as far ahead of the others as it can.
void RunBlock(const std::function<void()>& thread) {
  block = {};
  block.thread = &thread;
  unsigned used = 0, first_alive = 0;
  const auto can_run = [](const Fiber& fiber) {
    return !fiber.is_done && fiber.awaited->round != fiber.round;
  };
  for (;;) {
    while (first_alive < used && fibers[first_alive].is_done) ++first_alive;
    unsigned next = first_alive;
    while (next < used && !can_run(fibers[next])) ++next;
    if (next < used) {
      const Barrier* barrier = fibers[next].awaited;
      const unsigned round = fibers[next].round;
      for (; next < used; ++next) {
        Fiber& fiber = fibers[next];
        if (!fiber.is_done && fiber.awaited == barrier && fiber.round == round) Resume(fiber);
      }
    } else if (block.started < blockDim.x) {
      Start(fibers[used++]);
    } else {
      if (first_alive < used) Die("deadlock: some threads wait for others that have ended");
      return;
    }
  }
}

}  // namespace

cudaError_t Run(dim3 grid, dim3 size, const std::function<void()>& thread) {
  if (grid.x == 0 || grid.x > INT32_MAX || size.x == 0 || size.x > kMostThreads) {
    return cudaErrorInvalidConfiguration;
  }
  if (settings.launch_error != cudaSuccess) return settings.launch_error;
  gridDim = grid;
  blockDim = size;
  ++counts.steps;
  counts.blocks += grid.x;
  counts.threads += std::size_t{grid.x} * size.x;
  const unsigned ends = settings.blocks_at_each_end;
  for (unsigned number = 0; number < grid.x; ++number) {
    if (ends != 0 && number == ends && grid.x > 2 * ends) number = grid.x - ends;
    blockIdx.x = InOrder(number, grid.x);
    RunBlock(thread);
  }
  return cudaSuccess;
}

}  // namespace simulator

// NOLINTBEGIN(bugprone-reserved-identifier)
void __syncthreads() { simulator::Await(simulator::block.all, blockDim.x); }

std::uint32_t __shfl_xor_sync(unsigned mask, std::uint32_t own, int distance) {
  using namespace simulator;
  if (mask != ~0u) Die("only shuffles of a whole warp are simulated");
  Barrier& warp = block.warps[threadIdx.x / kWarp];
  std::uint32_t* slots = block.slots[warp.round % 2];
  slots[threadIdx.x] = own;
  Await(warp, kWarp);
  return slots[threadIdx.x ^ static_cast<unsigned>(distance)];
}
// NOLINTEND(bugprone-reserved-identifier)
