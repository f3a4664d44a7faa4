// Tests how OpenCL C source is rewritten for counting channels.

#include "backends/opencl/fpga/source.hpp"

#include <gtest/gtest.h>

namespace backstall::opencl::fpga {
namespace {

TEST(ChannelSource, MarksWhereKernelsBeginAndEnd) {
  EXPECT_EQ(with_marks("int f() { return 1; } kernel void k(int n) { if (n) return; else { f(); } }"),
            "int f() { return 1; } kernel void k(int n) { __backstall_enter0; if (n) do { __backstall_leave; "
            "return; } "
            "while (0); else { f(); }  __backstall_leave; }");
}

TEST(ChannelSource, AsksOnlyReplicatedAutorunKernelsForTheirIds) {
  const auto has = [](const std::string& attributes, const char* mark) {
    return with_marks("kernel void a() {}\n" + attributes + " __kernel void k() {}").find(mark) !=
           std::string::npos;
  };
  EXPECT_TRUE(has("__attribute__((autorun, num_compute_units(MAX(1, 2), 3)))", "enter2"));
  EXPECT_TRUE(has("__attribute__((autorun)) __attribute__((num_compute_units(4)))", "enter1"));
  EXPECT_FALSE(has("__attribute__((num_compute_units(4)))", "enter1"));
}

TEST(ChannelSource, HandsOverSubscripts) {
  EXPECT_EQ(with_marks("write_channel_intel(c[i++][t[j]],\n read_channel_intel(d[0]));"),
            "write_channel_intel(__backstall_at2, c, (i++), (t[j]),\n read_channel_intel(__backstall_at1, d, "
            "(0)));");
}

TEST(ChannelSource, MarksAKernelInsideAMacro) {
  EXPECT_EQ(with_marks("#define K(n) kernel void k##n() { \\\n f(); }\nK(1)"),
            "#define K(n) kernel void k##n() { __backstall_enter0; \\\n f();  __backstall_leave; }\nK(1)");
}

TEST(ChannelSource, LeavesAloneWhatItCannotBeSureOf) {
  for (const char* source :
       {"// kernel void k() {}\n/* read_channel_intel(c[0]) */", "char* s = \"kernel void k() {}\\\"\";",
        "kernel void k();", "#define KERNEL kernel\nvoid f() {}", "read_channel_intel(c);",
        "#define R(n) read_channel_intel(c##n[0])", "kernel void k() {", "read_channel_intel(c[0",
        "kernel void k() {\n#if A\nif (a) {\n#else\nif (b) {\n#endif\n} }", "/*", "\"", "kernel", "}])"}) {
    EXPECT_EQ(with_marks(source), source);
  }
}

TEST(ChannelSource, GivesTheOriginalBack) {
  for (const std::string source :
       {"channel int c; kernel void k() {}", "\xef\xbb\xbf#include \"k.cl\"\r\n", "channel \\"}) {
    ASSERT_TRUE(countable_source(source));
    EXPECT_EQ(original_source(*countable_source(source)), source);
    EXPECT_FALSE(original_source(source));
  }
}

TEST(ChannelSource, PassesOverSourcesWithoutChannelsOrWithItsWords) {
  EXPECT_FALSE(countable_source("kernel void k() {}"));
  EXPECT_FALSE(countable_source("channel int c; int lfind(int x) { return x; }"));
  EXPECT_FALSE(countable_source("#define read_channel_intel(c) 0"));
}

TEST(ChannelSource, KnowsWhichExpressionsCanBeRepeated) {
  for (const char* pure : {"c", "c[(i + 1) % N]", "c[get_compute_id(0)]"})
    EXPECT_TRUE(can_be_repeated(pure)) << pure;
  for (const char* impure : {"c[i++]", "c[--i]", "c[i += 2]", "c[next()]"})
    EXPECT_FALSE(can_be_repeated(impure)) << impure;
}

}  // namespace
}  // namespace backstall::opencl::fpga
