// Tests which retains and releases the reference-counting layer lets through to the layers below it.

#include "backends/opencl/objects/reference_counting_layer.hpp"

#include <gtest/gtest.h>

#include "unit/fake_opencl/driver.hpp"

namespace backstall::opencl {
namespace {

using runtime::ObjectKind;

// Counts the releases of events that a fix in its place would see.
class ReleaseProbe : public api::Layer {
 public:
  explicit ReleaseProbe(api::Table& top) : Layer(top) {
    top.clReleaseEvent.bind<&ReleaseProbe::release>(*this);
  }
  int releases = 0;

 private:
  cl_int release(cl_event event) {
    ++releases;
    return next().clReleaseEvent(event);
  }
};

class ReferenceCountingTest : public testing::Test {
 protected:
  const ReferenceCountingLayer& start(ReferenceCountingLayer::Options options = {}) {
    objects.lock().set_id(event, ObjectKind::kEvent, 7);
    objects.lock().attach(event, ObjectKind::kEvent, 1);
    ReferenceCountingLayer::take_released_id();
    return stack.push<ReferenceCountingLayer>(driver.table(), objects, options);
  }
  void TearDown() override { EXPECT_EQ(driver.live_objects(), 0U); }

  fake_opencl::Driver driver;
  runtime::ObjectTable objects;
  api::LayerStack stack{driver.table()};
  const ReleaseProbe& below = stack.push<ReleaseProbe>();
  const api::Table& cl = stack.top();
  cl_event event = cl.clCreateUserEvent(nullptr, nullptr);
};

TEST_F(ReferenceCountingTest, PassesOnlyTheLastReleaseToTheLayersBelow) {
  start();
  EXPECT_EQ(cl.clRetainEvent(event), CL_SUCCESS);
  EXPECT_EQ(driver.references(event), 2U);
  EXPECT_EQ(cl.clReleaseEvent(event), CL_SUCCESS);
  EXPECT_EQ(below.releases, 0);
  EXPECT_EQ(ReferenceCountingLayer::take_released_id(), 0U);
  EXPECT_EQ(cl.clReleaseEvent(event), CL_SUCCESS);
  EXPECT_EQ(below.releases, 1);
  EXPECT_EQ(ReferenceCountingLayer::take_released_id(), 7U);
  EXPECT_EQ(ReferenceCountingLayer::take_released_id(), 0U);
}

TEST_F(ReferenceCountingTest, PassesEveryReleaseOfAKindThatItDoesNotCount) {
  start({.counts_events = false});
  cl.clRetainEvent(event);
  cl.clReleaseEvent(event);
  cl.clReleaseEvent(event);
  EXPECT_EQ(below.releases, 2);
}

TEST_F(ReferenceCountingTest, LeavesAnInvalidCallToTheDriverAndDoesNotCountIt) {
  start();
  EXPECT_EQ(cl.clRetainMemObject(reinterpret_cast<cl_mem>(event)), CL_INVALID_MEM_OBJECT);
  EXPECT_EQ(cl.clReleaseContext(nullptr), CL_INVALID_CONTEXT);
  cl.clReleaseEvent(event);
  EXPECT_EQ(below.releases, 1);
}

TEST_F(ReferenceCountingTest, ReportsTheProgramsLastReleaseWhileItsOwnReferenceKeepsTheEvent) {
  const ReferenceCountingLayer& layer = start();
  EXPECT_EQ(layer.retain_own_event(event), CL_SUCCESS);
  cl.clReleaseEvent(event);
  EXPECT_EQ(ReferenceCountingLayer::take_released_id(), 7U);
  EXPECT_EQ(below.releases, 0);
  layer.release_own_event(event);
  EXPECT_EQ(below.releases, 1);
}

TEST_F(ReferenceCountingTest, DoesNotTakeItsOwnReleaseForTheProgramsLast) {
  const ReferenceCountingLayer& layer = start();
  EXPECT_EQ(layer.retain_own_event(event), CL_SUCCESS);
  layer.release_own_event(event);
  EXPECT_EQ(below.releases, 0);
  EXPECT_EQ(objects.lock().id_of(event), 7U);
  cl.clReleaseEvent(event);
  EXPECT_EQ(below.releases, 1);
}

}  // namespace
}  // namespace backstall::opencl
