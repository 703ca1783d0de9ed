# Every target installs what it needs: system packages through apt, Python packages into .venv.

PYTHON ?= python3
# Version 22 skips the system headers, which makes it several times as fast as older ones.
CLANG_TIDY ?= clang-tidy-22
# Clang compiles instrumented code in half the time that GCC takes.
SANITIZE_CLANG ?= clang-22
# ON builds the CUDA back end too, which needs nvcc.
CUDA ?= OFF
JOBS ?= $(shell nproc)
BIN := .venv/bin
IMAGES := /usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz

LIBRARIES := libeigen3-dev libfmt-dev libhwy-dev libopenblas-dev libtbb-dev zlib1g-dev
BUILD_PACKAGES := ca-certificates cmake g++ ninja-build python3-dev python3-venv $(LIBRARIES)
TEST_PACKAGES := dataset-fashion-mnist default-jre-headless libgmock-dev libgtest-dev
# PySpark comes as source, which the last two build.
BUILD_TOOLS := scikit-build-core nanobind setuptools wheel
CPP_FILES := $(shell find bindings examples include src tests -name '*.cpp' -o -name '*.h' -o -name '*.cu*')
CMAKE_FILES := CMakeLists.txt bindings/CMakeLists.txt $(wildcard cmake/*)

SANITIZE_CXX := $(subst clang,clang++,$(SANITIZE_CLANG))
# Clang finds deprecated calls inside GCC 12's standard library.
CONFIGURE_SANITIZED := cmake -S . -G Ninja -DLOWDIST_BUILD_TESTS=ON -DCMAKE_BUILD_TYPE=Debug \
	-DCMAKE_CXX_COMPILER=$(SANITIZE_CXX) -DCMAKE_CXX_FLAGS_DEBUG='-O1 -g1 -Wno-deprecated-declarations'
CTEST := ctest --parallel $(JOBS) --output-on-failure

.PHONY: build packages sanitize-packages demo test sanitize races test-aarch64 wheel lint format \
	bench bench-spark bench-gpu clean

BUILT := .venv/built-cuda-$(CUDA)

build: $(BUILT)

packages:
	scripts/install-packages $(BUILD_PACKAGES)

sanitize-packages:
	scripts/install-packages $(BUILD_PACKAGES) libgmock-dev libgtest-dev \
		$(SANITIZE_CLANG) $(subst clang,libclang-rt,$(SANITIZE_CLANG))-dev

$(BUILT): pyproject.toml $(CMAKE_FILES) $(filter bindings/% include/% src/%,$(CPP_FILES))
	scripts/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet $(BUILD_TOOLS)
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) $(BIN)/pip install --no-build-isolation --editable '.[dev]' \
		-Cbuild-dir=build/release -Cbuild.targets=_core -Ccmake.define.LOWDIST_CUDA=$(CUDA) \
		-Ccmake.define.LOWDIST_BUILD_TESTS=ON -Ccmake.define.CMAKE_EXPORT_COMPILE_COMMANDS=ON
	rm -f .venv/built*
	touch $@

demo: build
	$(BIN)/lowdist cluster $(IMAGES) -k 10
	$(BIN)/python examples/world_cities.py build/world-cities.png

test: build
	cmake --build build/release --parallel $(JOBS)
	$(CTEST) --test-dir build/release
	$(BIN)/pytest --quiet

sanitize: sanitize-packages
	$(CONFIGURE_SANITIZED) -B build/address -DLOWDIST_SANITIZE=address
	cmake --build build/address --parallel $(JOBS)
	$(CTEST) --test-dir build/address --tests-regex unit

races: build sanitize-packages
	$(CONFIGURE_SANITIZED) -B build/thread -DLOWDIST_SANITIZE=thread \
		-DLOWDIST_BUILD_PYTHON=ON -DPython_EXECUTABLE=$(abspath $(BIN))/python
	cmake --build build/thread --parallel $(JOBS)
	OPENBLAS_NUM_THREADS=1 $(CTEST) --test-dir build/thread --tests-regex unit
	scripts/python-under-tsan $(BIN)/python $(SANITIZE_CXX) build/thread tests/python/long_calls.py

build/aarch64/unpacked:
	scripts/unpack-arm64 build/aarch64/root $(LIBRARIES) libgmock-dev
	touch $@

test-aarch64: build/aarch64/unpacked
	scripts/install-packages cmake g++-aarch64-linux-gnu ninja-build qemu-user
	cmake -S . -B build/aarch64 -G Ninja -DLOWDIST_BUILD_TESTS=ON \
		--toolchain cmake/aarch64.cmake -DARM64_ROOT=$(CURDIR)/build/aarch64/root
	cmake --build build/aarch64 --parallel $(JOBS)
	GTEST_FILTER='$(or $(ONLY),Kernels/*)' $(CTEST) --test-dir build/aarch64 --tests-regex unit

wheel: packages
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) scripts/build-wheel $(PYTHON)

lint: build
	scripts/install-packages clang-format $(CLANG_TIDY)
	clang-format --dry-run --Werror $(CPP_FILES)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	run-$(CLANG_TIDY) -quiet -j $(JOBS) -p build/release -extra-arg=-Wno-ignored-gch \
		'^(?!.*(/nanobind/|\.cu$$))'
	$(CLANG_TIDY) --quiet $(filter examples/%.cpp,$(CPP_FILES)) -- -std=c++20 -Iinclude
ifeq ($(CUDA),ON)
	$(CLANG_TIDY) --quiet $(filter %.cu,$(CPP_FILES)) -- -x cuda --cuda-host-only -std=c++20 \
		-Wno-unknown-cuda-version -Iinclude -Isrc \
		-isystem $(dir $(realpath $(shell command -v nvcc)))../include/cccl
endif

format: build
	clang-format -i $(CPP_FILES)
	$(BIN)/ruff format

bench: build
	scripts/install-packages wamerican-huge wordnet-base
	$(BIN)/python -m benchmarks $(if $(ONLY),--only $(ONLY))

bench-spark: build
	$(BIN)/python -m benchmarks.spark

bench-gpu:
	$(MAKE) build CUDA=ON
	$(BIN)/pip install --quiet torch
	$(BIN)/python -m benchmarks.gpu

clean:
	rm -rf build dist .venv
