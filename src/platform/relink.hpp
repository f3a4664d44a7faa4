// TEMPORARY

#pragma once

#include "platform/linux/relink.hpp"
