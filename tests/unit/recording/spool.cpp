// Gives the test program a recording to write into, as the launcher does for a program.

#include "trace/format/spool.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>

#include "platform/temporary_file.hpp"
#include "runtime/recorder/recorder_thread.hpp"
#include "settings/settings.hpp"

namespace backstall {
namespace {

class Spool : public testing::Environment {
  void SetUp() override {
    const trace::SpoolHeader header{.max_bytes = 64 << 20};
    std::ofstream(folder_.path() / trace::kBlocksFile, std::ios::binary)
        .write(reinterpret_cast<const char*>(&header), sizeof header);
    setenv(kSpoolVariable, folder_.path().c_str(), 1);
    ASSERT_TRUE(settings().records());
  }
  void TearDown() override { runtime::shut_down_recorder(); }

  platform::TemporaryFolder folder_;
};

[[maybe_unused]] const testing::Environment* const kSpool = testing::AddGlobalTestEnvironment(new Spool);

}  // namespace
}  // namespace backstall
