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
endif
