// Khronos's enumerants and types for OpenGL. Nothing links against the functions that they declare.

#pragma once

#include <GL/gl.h>
#include <GL/glext.h>
