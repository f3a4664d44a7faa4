// Tests which sources count as differing only in a constant.

#include "runtime/recorder/source_hashes.hpp"

#include <gtest/gtest.h>

namespace backstall::runtime {
namespace {

bool differ_in_numbers(std::string_view one, std::string_view other) {
  return hash_source(one).exact != hash_source(other).exact &&
         hash_source(one).skeleton == hash_source(other).skeleton;
}

TEST(SourceHashes, LeaveOutNumbersOfAnyForm) {
  for (const char* other : {"x *= 7;", "x *= .25f;", "x *= -0.125;", "x *= 1e-3f;", "x *= 0x1Fu;"})
    EXPECT_TRUE(differ_in_numbers("x *= 2.5f;", other)) << other;
  EXPECT_TRUE(differ_in_numbers("int unique_0123456789abcdef01;", "int unique_fedcba98765432100f;"));
}

TEST(SourceHashes, KeepNamesAndOperators) {
  EXPECT_FALSE(differ_in_numbers("float2 x;", "float4 x;"));
  EXPECT_FALSE(differ_in_numbers("x *= 2;", "x /= 2;"));
  EXPECT_FALSE(differ_in_numbers("x = a - b;", "x = a + b;"));
  EXPECT_FALSE(differ_in_numbers("x *= 2;", "x *= y;"));
}

}  // namespace
}  // namespace backstall::runtime
