// How Linux starts programs, describes their end, and puts the shims on their search path.

#include <gtest/gtest.h>

#include <optional>
#include <string>

#include "platform/environment.hpp"
#include "platform/injection.hpp"
#include "platform/launch.hpp"

namespace backstall::platform {
namespace {

// The time limit only turns a hang into a failure.
Termination end_of_script(const std::string& script) {
  const Launch launch{{"sh", "-c", script}, {{"ADDED", "7"}}};
  return run_with_time_limit(launch, 600 * kSecond).value_or(ProcessResult{{-1}}).termination;
}

TEST(LinuxLaunch, AnExitKeepsItsCode) { EXPECT_EQ(end_of_script("exit $ADDED"), Termination{7}); }

TEST(LinuxLaunch, ASignalIsAnAbnormalEndWithAName) {
  const Termination killed = end_of_script("kill -KILL $$");
  EXPECT_EQ(killed, (Termination{9, true, "SIGKILL"}));
  EXPECT_EQ(shell_status(killed), 137);
  EXPECT_TRUE(may_have_run_out_of_memory(killed));
  EXPECT_FALSE(may_have_run_out_of_memory(Termination{9}));
}

TEST(LinuxLaunch, AProgramThatOutlastsItsLimitHasNoResult) {
  EXPECT_FALSE(run_with_time_limit({{"sleep", "1000"}}, kMillisecond));
}

TEST(LinuxLaunch, AMissingProgramIsAnError) {
  EXPECT_THROW(find_program("no-such-program"), LaunchError);
  EXPECT_THROW(run_with_time_limit({{"no-such-program"}}, kSecond), LaunchError);
}

TEST(LinuxLaunch, ShimsReplaceThoseOfAnOuterBackstall) {
  const std::optional<std::string> before = find_environment_variable("LD_LIBRARY_PATH");
  set_environment_variable("LD_LIBRARY_PATH", "/outer/lib/backstall/GL:/users");
  Launch launch;
  inject({.shim_folders = {"/second", "/first"}}, launch);
  set_environment_variable("LD_LIBRARY_PATH", before);
  EXPECT_EQ(launch.environment["LD_LIBRARY_PATH"], "/first:/second:/users");
  EXPECT_FALSE(launch.environment.contains("LD_PRELOAD"));
}

}  // namespace
}  // namespace backstall::platform
