// The main() of both programs of an OpenGL example. EXAMPLE_VARIANT is `wasteful` or `improved`.

#include "gl/support/gl_pair.hpp"

int main() { return example::run_main(example::EXAMPLE_VARIANT); }
