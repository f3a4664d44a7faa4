// Plain C functions that lead into a table, for loaders and programs that want function pointers.

#pragma once

#include "backends/opencl/api/table.hpp"

namespace backstall::opencl::api {

// A C function has no object, so a process has one such table. It must outlive all calls.
void set_entry_point_table(const Table& top);

// The C function for one of the table's functions.
void* entry_point(Function function);

// Points those of the first `entries` of a loader's table that a Table has at the entry points.
void copy_entry_points(Dispatch& dispatch, std::size_t entries);

}  // namespace backstall::opencl::api
