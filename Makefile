# A thin layer over CMakePresets.json. `./setup TARGET` first installs what a target needs.

JOBS ?= $(shell nproc)
RKNN_TEST_DATA ?= ../shared
ONNXRUNTIME ?= build/onnxruntime
OPENVINO ?= build/openvino
QUANTISER ?= build/quantiser
MATMUL_PEERS ?= build/peers
LLAMACPP ?= build/llamacpp
LLM_MODELS ?= build/llm-models
PYTHON ?= /usr/bin/python3
FUZZ ?= api compiled gguf npy onnx rknn
FUZZ_SECONDS ?= 60
PREFIX ?= /usr/local
ZIG = build/zig
LINTERS = build/linters
export RKNN_TEST_DATA
export OUTCROP_UNITY_BUILD ?= ON
export ZIG_GLOBAL_CACHE_DIR ?= $(abspath $(ZIG))/cache
export ZIG_LOCAL_CACHE_DIR ?= $(ZIG_GLOBAL_CACHE_DIR)

# $(call build,PRESET,FOLDER,OPTIONS,TARGETS)
build = cmake --preset $(1) $(3) --log-level=WARNING >/dev/null && \
	cmake --build $(2) -j $(JOBS) --target $(4)
run_tests = ctest --test-dir $(1) -j $(JOBS) --output-on-failure
unless_slow = $(if $(SLOW),,-LE slow)
tracked = $(wildcard $(shell git ls-files --cached --others --exclude-standard $(1)))
CXX_FILES = $(call tracked,'*.h' '*.hpp' '*.c' '*.cpp')
RELEASES = $(or $(ARCH),x86_64 aarch64 armhf)

.PHONY: all demo install wheel cross aarch64 armhf cross-kernels release small package \
	sanitize threads test test-sanitize test-threads test-kernel test-avx512 test-onnxruntime \
	test-llamacpp test-cross test-release test-musl test-install bench bench-contexts \
	bench-extension bench-gpu bench-llm bench-matmul bench-networks bench-npu bench-arm \
	test-abi extend-abi test-damage fuzz soak coverage lint format demo-model clean

all:
	@$(call build,default,build,,all)

demo: all
ifdef MODEL
	build/rknn run "$(MODEL)" $(INPUT)
else
	build/examples/classify demo/fashion.rknn demo/labels.txt $(or $(INPUT),demo/*.png)
endif

install:
	@$(call build,default,build,,outcrop_installed_files)
	@target="$(DESTDIR)$(PREFIX)"; sudo=; \
	mkdir -p "$$target" 2>/dev/null && [ -w "$$target" ] || sudo=sudo; \
	$$sudo env DESTDIR="$(DESTDIR)" cmake --install build --prefix "$(PREFIX)" --strip && \
	case "$$target" in /usr | /usr/local) $$sudo /sbin/ldconfig ;; esac

# $(call pack_wheel,FOLDER)
pack_wheel = OUTCROP_PREBUILT=$(abspath $(1)) \
	$(PYTHON) -m pip wheel -q --no-index --no-build-isolation --no-deps -w build/packages .

wheel:
	@$(call build,default,build,,outcrop_installed_files)
	$(call pack_wheel,build)

cross: $(or $(ARCH),aarch64 armhf)

aarch64 armhf:
	@$(call build,$@,build/$@,$(slow_tests),all)

# The code in which GCC for ARM differs from both GCC for x86-64 and Zig.
cross-kernels:
	@$(call build,aarch64,build/aarch64,,outcrop_kernels)
	@$(call build,armhf,build/armhf,,outcrop_kernels)

$(ZIG):
	micromamba create -y -q -p $(abspath $@) -c conda-forge 'zig=0.15.*'

release: $(addprefix release-,$(RELEASES))

release-%: | $(ZIG)
	@$(call build,$@,build/release/$*,,all)

small: | $(ZIG)
	@$(call build,release-armhf,build/release/armhf,,rknnmrt)

package: $(addprefix package-,$(RELEASES))

package-%: | $(ZIG)
	@$(call build,release-$*,build/release/$*,,outcrop_installed_files)
	cpack --config build/release/$*/CPackConfig.cmake -B build/packages
	@rm -r build/packages/_CPack_Packages
	$(call pack_wheel,build/release/$*)

test:
	@$(call build,default,build,-DOUTCROP_BUILD_TESTS=ON,all)
	@tests/with_test_data.sh true || true
	$(call run_tests,build) -LE 'llamacpp|onnxruntime'

sanitize:
	@$(call build,sanitize,build/sanitize,,all)

test-sanitize: sanitize
	$(call run_tests,build/sanitize) $(unless_slow)

fuzz:
	@$(call build,fuzz,build/fuzzers,,fuzzers)
	for target in $(FUZZ); do tests/fuzz/run.sh build/fuzzers $$target $(FUZZ_SECONDS) || exit; done

test-damage:
	@$(call build,default,build,-DOUTCROP_BUILD_TESTS=ON,damage_models)
	tests/with_test_data.sh $(CURDIR)/tests/fuzz/damage_corpus.sh $(CURDIR)/build/damage_models 200

threads:
	@$(call build,threads,build/threads,,thread_stress)

test-threads: threads
	$(call run_tests,build/threads) -L threads --no-tests=error

test-abi:
	@$(call build,default,build,,rknnrt rknn_text)
	$(PYTHON) -B tools/released_abi.py build
	OUTCROP_BUILD=build $(PYTHON) -B tests/abi/test_released_abi.py

extend-abi:
	@$(call build,default,build,,rknnrt rknn_text)
	$(PYTHON) -B tools/released_abi.py build --extend

soak:
	@$(call build,default,build,-DOUTCROP_BUILD_TESTS=ON,counted_tests virtual_npu)
	OUTCROP_SOAK=1 $(call run_tests,build) -R '^endurance' --verbose

# Left out are the tests that only take more models through the same lines, or run none of them.
# Threads race for the kernels' counters, and gcovr cannot parse a count that ends up negative.
coverage:
	@$(call build,coverage,build/coverage,,all)
	@find build/coverage -name '*.gcda' -delete
	$(call run_tests,build/coverage) -LE 'llamacpp|onnxruntime' \
		-E '^(board_corpus_(Virtual|Other|Simulator)|corpus_(zero|by)|layers$$|docs|python_wheel)'
	gcovr --root . --filter src/ --object-directory build/coverage --gcov-ignore-parse-errors \
		--fail-under-line 90 --txt build/coverage/lines.txt --print-summary build/coverage/src

test-kernel:
	@$(call build,default,build,-DOUTCROP_BUILD_TESTS=ON,all)
	tests/kernel/run.sh build

test-avx512:
	@$(call build,default,build,-DOUTCROP_BUILD_TESTS=ON,all)
	tests/kernel/run_avx512.sh build

# SLOW=1 adds the kernels' own tests, and every `first` case of the corpus.
slow_tests = -DOUTCROP_BUILD_TESTS=$(if $(SLOW),ON,OFF)
test_each = for arch in $(2); do $(call run_tests,$(1)/$$arch) $(unless_slow) || exit; done

test-cross: cross
	$(call test_each,build,$(or $(ARCH),aarch64 armhf))

# The part of a release build that its tests run.
tested-%: | $(ZIG)
	@$(call build,release-$*,build/release/$*,$(slow_tests), \
		outcrop_installed_files classify tests/cross/all)

test-release: $(addprefix tested-,$(RELEASES))
	$(call test_each,build/release,$(RELEASES))

test-musl: | $(ZIG)
	@$(call build,musl,build/musl,,all)
	$(call run_tests,build/musl)

test-install:
	@$(call build,default,build,,outcrop_installed_files)
	JOBS=$(JOBS) PYTHON=$(PYTHON) tests/packaging/run.sh build $(WAYS)

$(ONNXRUNTIME):
	micromamba create -y -q -p $(abspath $@) -c conda-forge 'onnxruntime-cpp=1.24.*=*cpu'

test-onnxruntime: | $(ONNXRUNTIME)
	@$(call build,default,build,-DOUTCROP_BUILD_TESTS=ON -DOUTCROP_ONNXRUNTIME=$(abspath $(ONNXRUNTIME)),rknn run_onnxruntime onnxruntime_peer)
	$(call run_tests,build) -L onnxruntime

$(LLAMACPP):
	micromamba create -y -q -p $(abspath $@) -c conda-forge 'llama.cpp=9222=cpu*'

test-llamacpp: | $(LLAMACPP)
	@$(call build,default,build,-DOUTCROP_BUILD_TESTS=ON -DOUTCROP_LLAMACPP=$(abspath $(LLAMACPP)),rknn_text llamacpp_peer)
	$(call run_tests,build) -L llamacpp

$(MATMUL_PEERS):
	micromamba create -y -q -p $(abspath $@) -c conda-forge onednn openblas 'ollama=*=cpu*'

bench: bench-networks bench-matmul bench-llm

bench-matmul: | $(MATMUL_PEERS)
	@$(call build,default,build,-DOUTCROP_MATMUL_PEERS=$(abspath $(MATMUL_PEERS)),versus_matmul)
	@for threads in 1 2; do \
		OMP_NUM_THREADS=$$threads OPENBLAS_NUM_THREADS=$$threads OPENBLAS_THREAD_TIMEOUT=24 \
			build/versus_matmul $$threads || exit 1; \
	done

$(OPENVINO):
	micromamba create -y -q -p $(abspath $@) -c conda-forge \
		libopenvino-intel-cpu-plugin libopenvino-onnx-frontend

$(QUANTISER):
	micromamba create -y -q -p $(abspath $@) -c conda-forge 'onnxruntime=*=py311*cpu' onnx sympy

# NETWORKS names only some, by the start of their folders' names.
bench-networks: | $(ONNXRUNTIME) $(OPENVINO) $(QUANTISER)
	@$(call build,default,build,-DOUTCROP_BUILD_TESTS=ON -DOUTCROP_ONNXRUNTIME=$(abspath $(ONNXRUNTIME)) \
		-DOUTCROP_OPENVINO=$(abspath $(OPENVINO)), \
		measure_peak rknn time_onnxruntime time_openvino time_outcrop write_network)
	@$(QUANTISER)/bin/python -B benchmarks/networks/compare.py build "$(RKNN_TEST_DATA)/corpus" $(NETWORKS)

bench-arm: | $(ZIG)
	@$(call build,default,build,,instruction_counter)
	@$(call build,release-aarch64,build/release/aarch64,,time_outcrop)
	@$(call build,release-armhf,build/release/armhf,,time_outcrop)
	@$(PYTHON) -B benchmarks/arm/count_instructions.py build "$(RKNN_TEST_DATA)/corpus"

bench-npu:
	@$(call build,default,build,,host_cost)
	@LD_PRELOAD=build/libvirtual_npu.so VIRTUAL_NPU_OPTIONS=instant \
		build/host_cost "$(RKNN_TEST_DATA)/corpus/mobilenetv2_rk3588/model.rknn"

bench-contexts:
	@$(call build,default,build,,bench_contexts)
	@build/bench_contexts "$(RKNN_TEST_DATA)/corpus/yolov5n_rk3566/model.rknn"

bench-extension:
	@$(call build,default,build,-DOUTCROP_BUILD_TESTS=ON,bench_extension)
	@build/bench_extension build

bench-gpu:
	@$(call build,default,build,,versus_emulator)
	@cd "$(RKNN_TEST_DATA)/corpus" && "$(CURDIR)/build/versus_emulator" \
		ppocrv2_det_rk3566 retinaface_320_rk3566 yolox_armour_int8_rk3588 onnx_ultraface

bench-llm:
	@$(call build,default,build,,llm)
	@$(PYTHON) -B tools/gguf/bench_llm.py build/examples/llm $(LLM_MODELS)

# Debian has no ruff, and its clang-tidy spends most of its time in the system's headers.
$(LINTERS):
	micromamba create -y -q -p $(abspath $@) -c conda-forge clang-22 clang-tools=22 ruff

lint: | $(LINTERS) $(LLAMACPP) $(MATMUL_PEERS) $(ONNXRUNTIME)
	@$(call build,default,build,-DOUTCROP_BUILD_TESTS=ON -DOUTCROP_ONNXRUNTIME=$(abspath $(ONNXRUNTIME)) \
		-DOUTCROP_MATMUL_PEERS=$(abspath $(MATMUL_PEERS)) -DOUTCROP_LLAMACPP=$(abspath $(LLAMACPP)),outcrop_schema)
	@clang-format --dry-run --Werror $(CXX_FILES)
	$(LINTERS)/bin/ruff check -q && $(LINTERS)/bin/ruff format -q --check
	$(PYTHON) -m mypy
	shellcheck setup $(call tracked,.ci/run '*.sh')
	$(PYTHON) -B tools/run_clang_tidy.py $(LINTERS)/bin/clang-tidy build --jobs $(JOBS)

format: | $(LINTERS)
	@clang-format -i $(CXX_FILES)
	$(LINTERS)/bin/ruff format -q

demo-model:
	@$(call build,default,build,-DOUTCROP_BUILD_TESTS=ON,pack_demo_model)
	$(PYTHON) tools/demo_model/train.py build/fashion.json
	build/pack_demo_model build/fashion.json demo/fashion.rknn
	$(PYTHON) tools/demo_model/draw_pictures.py demo

clean:
	rm -rf build
