// Tests the rule failed-call.

#include "analysis.hpp"

namespace backstall::synthetic {
namespace {

constexpr Rule kFailedCall("failed-call");

RunBuilder failing(const char* function, const char* error = "CL_INVALID_VALUE", Api api = Api::kOpenCl) {
  RunBuilder run(api);
  run.call({.function = function, .error = error});
  return run;
}

TEST(FailedCall, FiresForWorkThatFailed) {
  for (const char* function :
       {"clBuildProgram", "clCreateBuffer", "clEnqueueNDRangeKernel", "clEnqueueReadBuffer",
        "clEnqueueMapBuffer", "clEnqueueMarker", "clCreateKernel", "clCreateKernelsInProgram",
        "clCreateContext", "clCreateCommandQueue", "clCreateCommandQueueWithProperties",
        "clCreateCommandQueueWithPropertiesKHR"}) {
    EXPECT_TRUE(kFailedCall.fires(failing(function))) << function;
    EXPECT_FALSE(kFailedCall.fires(failing(function, nullptr))) << function;
  }
}

TEST(FailedCall, IgnoresQueriesAndProbes) {
  for (const char* function : {"clGetDeviceIDs", "clGetPlatformIDs", "clGetDeviceInfo", "clFinish",
                               "clCreateContextFromType", "clCreateProgramWithBinary", "clReleaseMemObject"})
    EXPECT_FALSE(kFailedCall.fires(failing(function))) << function;
}

TEST(FailedCall, QuotesTheBuildLog) {
  RunBuilder run;
  run.in_function("compile");
  run.build({.source = 1, .error = "CL_BUILD_PROGRAM_FAILURE", .options = "-DN=4", .log = "line 3: no"});
  const Finding found = kFailedCall.finding(run);
  EXPECT_EQ(found.title, "clBuildProgram failed with CL_BUILD_PROGRAM_FAILURE");
  EXPECT_EQ(found.text("call"), "clBuildProgram");
  EXPECT_EQ(found.text("error"), "CL_BUILD_PROGRAM_FAILURE");
  EXPECT_EQ(found.text("options"), "-DN=4");
  EXPECT_EQ(found.text("build_log"), "line 3: no");
  EXPECT_EQ(found.quotation, "line 3: no");
  EXPECT_EQ(found.sites, std::vector<std::string>{"compile (app.cpp:1)"});
  EXPECT_TRUE(mentions(found.advice, "Mend what the build log names"));
  EXPECT_EQ(found.fix, "");
}

TEST(FailedCall, AdvisesByTheError) {
  for (const char* error :
       {"CL_MEM_OBJECT_ALLOCATION_FAILURE", "CL_OUT_OF_RESOURCES", "CL_INVALID_BUFFER_SIZE"})
    EXPECT_TRUE(mentions(kFailedCall.finding(failing("clCreateBuffer", error)).advice, "run out of memory"));
  EXPECT_TRUE(mentions(kFailedCall.finding(failing("clCreateBuffer")).advice, "Check the call's arguments"));
  EXPECT_TRUE(
      mentions(kFailedCall.finding(failing("clBuildProgram", "CL_OUT_OF_RESOURCES")).advice, "build log"));
}

TEST(FailedCall, GivesTheNumberOfAnUnknownError) {
  EXPECT_EQ(kFailedCall.finding(failing("clCreateBuffer", "error -9999")).text("error"), "error -9999");
}

TEST(FailedCall, ReportsALaunchThatFailedOnTheDevice) {
  RunBuilder run;
  run.launch({.device_error = "CL_OUT_OF_RESOURCES"}).wait();
  const Finding found = kFailedCall.finding(run);
  EXPECT_EQ(found.title,
            "clEnqueueNDRangeKernel failed on the device with CL_OUT_OF_RESOURCES for the kernel \"work\"");
  EXPECT_TRUE(mentions(found.advice, "run out of memory"));

  RunBuilder marker;
  marker.launch({.function = "clEnqueueMarker", .device_error = "CL_OUT_OF_RESOURCES"}).wait();
  EXPECT_FALSE(kFailedCall.fires(marker));
}

TEST(FailedCall, ReportsWhatOpenGlToldTheProgram) {
  const Finding memory = kFailedCall.finding(failing("glGetError", "GL_OUT_OF_MEMORY", Api::kOpenGl));
  EXPECT_EQ(memory.title, "glGetError reported GL_OUT_OF_MEMORY");
  EXPECT_TRUE(mentions(memory.advice, "run out of memory"));
  const Finding shader =
      kFailedCall.finding(failing("glGetShaderiv", "a shader that did not compile or link", Api::kOpenGl));
  EXPECT_EQ(shader.title, "glGetShaderiv reported a shader that did not compile or link");
  EXPECT_TRUE(mentions(shader.advice, "build log"));
}

TEST(FailedCall, GroupsByFunctionAndError) {
  RunBuilder run = failing("clCreateBuffer");
  run.call({.function = "clCreateBuffer", .error = "CL_INVALID_VALUE"});
  EXPECT_EQ(kFailedCall.finding(run).integer("count"), 2U);
  EXPECT_TRUE(mentions(kFailedCall.finding(run).title, ", 2 times"));
  run.call({.function = "clCreateBuffer", .error = "CL_OUT_OF_RESOURCES"});
  run.call({.function = "clCreateImage", .error = "CL_INVALID_VALUE"});
  EXPECT_EQ(kFailedCall.findings(run).size(), 3U);
}

TEST(FailedCall, GivesAtMostEightFindings) {
  RunBuilder run;
  for (const char* function : {"clCreateBuffer", "clCreateImage", "clCreateKernel"}) {
    for (const char* error : {"CL_INVALID_VALUE", "CL_OUT_OF_RESOURCES", "CL_INVALID_BUFFER_SIZE"})
      run.call({.function = function, .error = error});
  }
  EXPECT_EQ(kFailedCall.findings(run).size(), 8U);
}

}  // namespace
}  // namespace backstall::synthetic
