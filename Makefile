# A thin front on the CMake presets.

.PHONY: all demo install package windows test test-windows lint configurations bench bench-windows property sanitize fuzz soak drivers pythons cuda-headers emulator piglit clean

all:
	@scripts/install-packages build
	cmake --preset default
	cmake --build --preset default

demo: all
	build/bin/backstall run -o build/demo.bst -- build/bin/backstall-demo

PREFIX ?= /usr/local
install: all
	cmake --install build --strip --prefix "$(PREFIX)"

# A .deb and a tarball, in build/packages.
package: all
	@scripts/install-packages package
	cd build && cpack

# Cross-builds for Windows, and leaves a zip in build-windows/packages.
windows:
	@scripts/install-packages build windows
	cmake --preset windows
	cmake --build --preset windows
	cd build-windows && cpack

test:
	@scripts/install-packages build test
	cmake --preset default
	cmake --build --preset tests
	ctest --preset default --parallel 2

# Runs the Windows build under Wine, and compares it with Linux's. ARGS names the tests, as in ARGS=test_fixes.
test-windows: all
	@scripts/install-packages build windows wine
	cmake --preset windows
	cmake --build --preset windows-tests
	cd tests && python3 -m windows.run $(ARGS)

lint:
	@scripts/install-packages build test lint windows
	cmake --preset default
	cmake --preset windows
	scripts/lint

# Builds the product without unity, which finds missing includes, and then again without its optional parts. The
# second build compiles only the few folders that the options change.
configurations:
	@scripts/install-packages build
	cmake --preset no-unity -DBACKSTALL_LIBRARY=ON -DBACKSTALL_GL_SHARING=ON -DBACKSTALL_FPGA=ON
	cmake --build --preset no-unity
	cmake --preset no-unity -DBACKSTALL_LIBRARY=OFF -DBACKSTALL_GL_SHARING=OFF -DBACKSTALL_FPGA=OFF
	cmake --build --preset no-unity
	cd tests && BACKSTALL_BIN="$(CURDIR)/build-no-unity/bin" python3 -m unittest -v missing_parts

# ARGS goes to the script; try ARGS=--help.
bench: all
	@scripts/install-packages bench
	cmake --build --preset bench
	python3 bench/run.py $(ARGS)

bench-windows:
	@scripts/install-packages build windows wine
	cmake --preset windows
	cmake --build --preset windows --target all benchmarks
	python3 bench/under_wine.py $(ARGS)

property: all
	@scripts/install-packages test
	cmake --preset default
	cmake --build --preset tests
	python3 tests/random_programs.py $(ARGS)
	python3 tests/cuda_random_programs.py $(ARGS)

sanitize:
	@scripts/install-packages build test
	python3 tests/sanitize.py $(ARGS)

fuzz:
	@scripts/install-packages build test
	cmake --preset default -B build-fuzz -DFUZZ_OPTIMISATION=-O1
	cmake --build build-fuzz --target fuzzer
	cd tests && BACKSTALL_BIN="$(CURDIR)/build-fuzz/bin" python3 -m fuzz.fuzz --seconds 300 $(ARGS)

soak: all
	@scripts/install-packages test
	cmake --preset default
	cmake --build build --target scenarios
	python3 tests/soak.py $(ARGS)

drivers: all
	@scripts/install-packages test drivers
	scripts/install-drivers build/drivers
	cmake --preset default
	cmake --build --preset tests
	python3 tests/drivers.py $(ARGS)

pythons: all
	scripts/install-pythons build/pythons
	cd tests && BACKSTALL_PYTHONS="$(CURDIR)/build/pythons" python3 -m unittest -v pythons.Pythons

cuda-headers:
	for version in 12 13; do \
	  scripts/install-conda-environment build/cuda-headers/$$version "cuda-cudart-dev_linux-64=$$version" || exit; done
	cd tests && BACKSTALL_CUDA_HEADERS="$(CURDIR)/build/cuda-headers" python3 -m unittest -v cuda_headers

# Intel's FPGA emulator is large and proprietary, so nothing else needs it.
emulator: all
	scripts/install-emulator build/emulator
	cd tests && BACKSTALL_EMULATOR="$(CURDIR)/build/emulator" python3 -m unittest -v emulated_channels

piglit: all
	@scripts/install-packages piglit
	xvfb-run --auto-servernum python3 tests/piglit.py $(ARGS)

clean:
	rm -rf build build-windows
