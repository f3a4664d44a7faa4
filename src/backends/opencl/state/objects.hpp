#pragma once

#include "backends/opencl/api/table.hpp"

namespace backstall::opencl {

// These follow a call that made the object.
void enter_context(cl_context context);
void enter_queue(cl_command_queue queue, cl_context context, cl_device_id device);
void enter_memory(cl_mem memory, bool foreign);
void enter_shared_memory(cl_context context, const void* start, std::size_t size);

// From now on, the context's commands may wait for later ones, or for the host.
void expect_unknowable_work(cl_context context);

// Puts the entries for references, user events and queries of reference counts into `table`.
void install_object_books(api::Table& table);

}  // namespace backstall::opencl
