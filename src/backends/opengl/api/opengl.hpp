#pragma once

// Khronos's enumerants and types. Nothing links against the functions.
#include <GL/gl.h>
#include <GL/glext.h>
