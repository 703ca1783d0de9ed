# Every target installs what it needs: system packages through apt, Python packages into .venv.

PYTHON ?= python3
# Version 22 skips the system headers, which makes it several times as fast as older ones.
CLANG_TIDY ?= clang-tidy-22
JOBS ?= $(shell nproc)
BIN := .venv/bin
IMAGES := /usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz

BUILD_PACKAGES := ca-certificates cmake g++ ninja-build python3-dev python3-venv \
	libeigen3-dev libfmt-dev libhwy-dev libopenblas-dev libtbb-dev zlib1g-dev
TEST_PACKAGES := dataset-fashion-mnist default-jre-headless libgmock-dev libgtest-dev
CPP_FILES := $(shell find bindings examples include src tests -name '*.cpp' -o -name '*.h')
CMAKE_FILES := CMakeLists.txt bindings/CMakeLists.txt $(wildcard cmake/*)

.PHONY: build packages demo test sanitize lint format bench bench-spark clean

build: .venv/built

packages:
	scripts/install-packages $(BUILD_PACKAGES)

.venv/built: pyproject.toml $(CMAKE_FILES) $(filter bindings/% include/% src/%,$(CPP_FILES))
	scripts/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet scikit-build-core nanobind
	CMAKE_BUILD_PARALLEL_LEVEL=$(JOBS) $(BIN)/pip install --no-build-isolation --editable '.[dev]' \
		-Cbuild-dir=build/release -Cbuild.targets=_core \
		-Ccmake.define.LOWDIST_BUILD_TESTS=ON -Ccmake.define.CMAKE_EXPORT_COMPILE_COMMANDS=ON
	touch $@

demo: build
	$(BIN)/lowdist cluster $(IMAGES) -k 10
	$(BIN)/python examples/world_cities.py build/world-cities.png

test: build
	cmake --build build/release --parallel $(JOBS)
	ctest --test-dir build/release --parallel $(JOBS) --output-on-failure
	$(BIN)/pytest --quiet

sanitize:
	scripts/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)
	cmake -S . -B build/sanitize -G Ninja -DLOWDIST_BUILD_TESTS=ON -DLOWDIST_SANITIZE=ON \
		-DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG='-O1 -g1'
	cmake --build build/sanitize --parallel $(JOBS)
	ctest --test-dir build/sanitize --parallel $(JOBS) --output-on-failure --tests-regex unit

lint: build
	scripts/install-packages clang-format $(CLANG_TIDY)
	clang-format --dry-run --Werror $(CPP_FILES)
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	run-$(CLANG_TIDY) -quiet -j $(JOBS) -p build/release '^(?!.*/nanobind/)'
	$(CLANG_TIDY) --quiet $(filter examples/%.cpp,$(CPP_FILES)) -- -std=c++20 -Iinclude

format: build
	clang-format -i $(CPP_FILES)
	$(BIN)/ruff format

bench: build
	scripts/install-packages wamerican-huge wordnet-base
	$(BIN)/python -m benchmarks $(if $(ONLY),--only $(ONLY))

bench-spark: build
	$(BIN)/python -m benchmarks.spark

clean:
	rm -rf build .venv
