// TEMPORARY

#pragma once

#include "platform/linux/fork_gate.hpp"
