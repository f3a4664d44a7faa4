// What every system's implementation of the file headers must do.

#include "platform/file.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <iterator>
#include <span>
#include <string_view>
#include <system_error>

#include "platform/output_file.hpp"
#include "platform/temporary_file.hpp"

namespace backstall::platform {
namespace {

class FileTest : public testing::Test {
 protected:
  [[nodiscard]] std::ptrdiff_t files_in_folder() const {
    return std::distance(std::filesystem::directory_iterator(folder_.path()), {});
  }

  TemporaryFolder folder_;
  std::filesystem::path path_ = folder_.path() / "a.bst";
  std::error_code error_;
};

TEST_F(FileTest, AMissingFileIsAPortableError) {
  EXPECT_FALSE(File::open_to_read(path_, error_));
  EXPECT_EQ(error_, std::errc::no_such_file_or_directory);
  EXPECT_FALSE(read_small_file(path_));
  EXPECT_FALSE(Mapping::read_file(path_));
  EXPECT_FALSE(same_file(path_, path_));
}

TEST_F(FileTest, AReadIsShortAtTheEnd) {
  ASSERT_FALSE(append_to_file(path_, "abc"));
  ASSERT_FALSE(append_to_file(path_, "def"));
  std::array<char, 8> bytes{};
  const std::size_t count = File::open_to_read(path_, error_).read_at(2, bytes);
  EXPECT_EQ(std::string_view(bytes.data(), count), "cdef");
}

TEST_F(FileTest, TwoMappingsOfAFileShareTheirWrites) {
  ASSERT_FALSE(append_to_file(path_, ""));
  const File file = File::open_to_update(path_, error_);
  EXPECT_FALSE(Mapping::share_file(file, 4, error_));
  EXPECT_TRUE(error_);
  const Mapping written = Mapping::extend_file(file, 0, 4, error_);
  const Mapping read = Mapping::share_file(file, 4, error_);
  ASSERT_TRUE(written && read);
  EXPECT_FALSE(error_);
  written.bytes()[3] = std::byte{7};
  EXPECT_EQ(read.bytes()[3], std::byte{7});
}

TEST_F(FileTest, ASharedPathOpensOnlyAFileOfTheNamedFolder) {
  ASSERT_FALSE(append_to_file(path_, "abc"));
  const File held = File::open_to_update(path_, error_);
  EXPECT_TRUE(File::open_shared(held.shared_path(), folder_.path().filename().string(), error_));
  EXPECT_FALSE(File::open_shared(held.shared_path(), "another-folder", error_));
  EXPECT_EQ(error_, std::errc::no_such_file_or_directory);
}

TEST_F(FileTest, AnOutputAppearsOnlyWhenItIsCommitted) {
  ASSERT_FALSE(append_to_file(path_, "old"));
  OutputFile{path_}.write("abandoned");
  EXPECT_EQ(files_in_folder(), 1);
  OutputFile output(path_);
  output.write("new");
  EXPECT_EQ(read_small_file(path_), "old");
  output.commit();
  EXPECT_EQ(read_small_file(path_), "new");
  EXPECT_EQ(files_in_folder(), 1);
}

TEST_F(FileTest, AnOutputUnderAFreeNameReplacesNothing) {
  ASSERT_FALSE(append_to_file(path_, "old"));
  EXPECT_EQ(OutputFile(path_).commit_under_free_name(), folder_.path() / "a-2.bst");
  EXPECT_EQ(read_small_file(path_), "old");
}

TEST(TemporaryFileTest, ItsMappingOutlivesIt) {
  Mapping mapping;
  {
    TemporaryFile file;
    EXPECT_FALSE(file.map());
    file.append(std::as_bytes(std::span(std::string_view("abc"))));
    mapping = file.map();
  }
  ASSERT_EQ(mapping.bytes().size(), 3U);
  EXPECT_EQ(std::memcmp(mapping.bytes().data(), "abc", 3), 0);
}

}  // namespace
}  // namespace backstall::platform
