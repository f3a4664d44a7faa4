// TEMPORARY

#pragma once

#include "platform/linux/loaded_image.hpp"
