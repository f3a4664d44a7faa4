// How the CPU quota of a container is read from its cgroup.

#include <gtest/gtest.h>

#include <climits>
#include <fstream>

#include "platform/linux/system_files.hpp"
#include "platform/temporary_file.hpp"

namespace backstall::platform {
namespace {

TEST(Cgroup, TheTightestQuotaOnTheWayUpCounts) {
  const TemporaryFolder mount;
  std::filesystem::create_directories(mount.path() / "outer/inner");
  std::ofstream(mount.path() / "outer/inner/cpu.max") << "max 100000\n";
  EXPECT_EQ(cores_in_cgroup(mount.path(), "0::/outer/inner\n"), INT_MAX);
  std::ofstream(mount.path() / "outer/cpu.max") << "350000 100000\n";
  EXPECT_EQ(cores_in_cgroup(mount.path(), "0::/outer/inner\n"), 3);

  std::filesystem::create_directories(mount.path() / "cpu");
  std::ofstream(mount.path() / "cpu/cpu.cfs_quota_us") << "50000\n";
  std::ofstream(mount.path() / "cpu/cpu.cfs_period_us") << "100000\n";
  EXPECT_EQ(cores_in_cgroup(mount.path(), "3:cpu:/\n"), 1);
}

}  // namespace
}  // namespace backstall::platform
