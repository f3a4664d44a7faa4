#pragma once

#include "backends/opencl/api/layer.hpp"
#include "runtime/objects/object_table.hpp"

namespace backstall::opencl::fixes {

// The ledger, and above it a link for each fix that the settings turn on.
void install_fixes(api::LayerStack& stack, runtime::ObjectTable& objects);

// Whether a fix that is turned on needs the references to events counted.
bool attach_state_to_events();

void install_waits(api::Table& table);
void install_transfers(api::Table& table);
void install_releases(api::Table& table);
void install_pool(api::Table& table);

}  // namespace backstall::opencl::fixes
