#pragma once

#include "backends/opencl/api/table.hpp"

namespace backstall::opencl::fixes {

// The program gets a staged transfer's last event, which must tell the times of the first chunk's start.
void lend_start_times(cl_event first, cl_event last);

// Puts the entries that answer for such events into `table`.
void install_lent_timestamps(api::Table& table);

}  // namespace backstall::opencl::fixes
