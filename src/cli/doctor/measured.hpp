// TEMPORARY

#pragma once

#include "cli/measurement.hpp"
