// Makes one OpenCL call through its import table.

#include "platforms.hpp"

int main() { return count_platforms(clGetPlatformIDs) > 0 ? 0 : 1; }
