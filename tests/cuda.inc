EXTRA_DIST += tests/gpu/check-code tests/gpu/make-bundle tests/gpu/run tests/gpu/targets \
	tests/test_symbols.py

if CUDA_MODULE
TESTS += tests/gpu/check-code
endif

if HAVE_CUDA
# The emulator is sanitized whenever the C code is, except by ThreadSanitizer, which cannot follow its fibres.
EMULATOR_CPPFLAGS = $(AM_CPPFLAGS) -DTD_CUDA -I$(top_srcdir)/tests/emulator $(CUDA_CPPFLAGS)
EMULATOR_CXXFLAGS = -std=gnu++17 -pthread $(WARNINGS) -Wno-unknown-pragmas $(EXACT_MATHS) -fno-strict-aliasing \
	$(filter-out -fsanitize=thread,$(filter -fsanitize% -fno-sanitize%,$(CFLAGS)))

check_LTLIBRARIES += libemulator.la
libemulator_la_SOURCES = \
	tests/emulator/cublas.cc \
	tests/emulator/emulator.h \
	tests/emulator/faults.cc \
	tests/emulator/fibre.h \
	tests/emulator/memory.cc \
	tests/emulator/runtime.cc \
	tests/emulator/warp.cc
libemulator_la_CPPFLAGS = $(EMULATOR_CPPFLAGS)
libemulator_la_CXXFLAGS = $(EMULATOR_CXXFLAGS)

# -rpath makes libtool build a shared object, though it is never installed.
check_LTLIBRARIES += cuda_emulator.la
cuda_emulator_la_SOURCES = \
	tests/emulator/cub/device/device_radix_sort.cuh \
	tests/emulator/cub/device/device_scan.cuh \
	tests/emulator/cuda_kernels.cc \
	tests/emulator/cuda_sort.cc \
	tests/emulator/stage_cublas.cc \
	tests/emulator/stage_mma.cc
cuda_emulator_la_CPPFLAGS = $(EMULATOR_CPPFLAGS)
cuda_emulator_la_CXXFLAGS = $(EMULATOR_CXXFLAGS)
cuda_emulator_la_LDFLAGS = $(MODULE_LDFLAGS) -rpath $(abs_builddir)
cuda_emulator_la_LIBADD = libemulator.la libcudahost.la libcommon.la

if HAVE_CMOCKA
cuda_tests = tests/unit/test_costs tests/unit/test_cuda_module tests/unit/test_emulator
check_PROGRAMS += $(cuda_tests)
TESTS += $(cuda_tests)

tests_unit_test_costs_CPPFLAGS = $(DEVICE_TEST_CPPFLAGS)
tests_unit_test_costs_LDADD = libtestseeding.la libsupport.la $(DEVICE_TEST_LIBS)

tests_unit_test_cuda_module_CPPFLAGS = $(DEVICE_TEST_CPPFLAGS)
tests_unit_test_cuda_module_LDADD = $(DEVICE_TEST_LIBS)

tests_unit_test_emulator_SOURCES = tests/unit/test_emulator.cc
tests_unit_test_emulator_CPPFLAGS = $(EMULATOR_CPPFLAGS) $(CMOCKA_CFLAGS)
tests_unit_test_emulator_CXXFLAGS = $(EMULATOR_CXXFLAGS)
tests_unit_test_emulator_LDADD = libemulator.la $(CMOCKA_LIBS)
endif
endif

gpu_bundle = $(PACKAGE)-gpu-$(VERSION)
bundled_programs = $(bin_PROGRAMS)
CLEANFILES += $(gpu_bundle).tar.gz

.PHONY: gpu-bundle
gpu-bundle: all
	@test -n '$(pkglib_LTLIBRARIES)' -a -n '$(strip $(device_tests))' || \
		{ echo 'The GPU bundle needs a build with the CUDA module and cmocka.' >&2; exit 1; }
	$(MAKE) $(AM_MAKEFLAGS) $(bundled_programs) $(device_tests)
	$(srcdir)/tests/gpu/make-bundle $(gpu_bundle) $(srcdir) $(bundled_programs) -- $(device_tests)
