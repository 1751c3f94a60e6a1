// For a build with NUMCAST_NPZ off.
#include <gtest/gtest.h>

#include "program.h"

namespace numcast::test {
namespace {

TEST_F(Checkpoints, RefusesAnArchiveInABuildWithoutThem) {
  Write("in.npz", "PK\3\4");
  ExpectRefusal("numcast convert in.npz out.npz --to f16", 1, "NUMCAST_NPZ");
  ExpectRefusal("numcast info in.npz", 1, "NUMCAST_NPZ");
}

}  // namespace
}  // namespace numcast::test
