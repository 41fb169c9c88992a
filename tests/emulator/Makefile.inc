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
	tests/emulator/unset.h \
	tests/emulator/unset_byte.h \
	tests/emulator/warp.cc
if X86_64
EMULATOR_CXXFLAGS += -mpopcnt
endif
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
	tests/emulator/stage_mma.cc \
	tests/emulator/stage_wgmma.cc
cuda_emulator_la_CPPFLAGS = $(EMULATOR_CPPFLAGS)
cuda_emulator_la_CXXFLAGS = $(EMULATOR_CXXFLAGS)
cuda_emulator_la_LDFLAGS = $(MODULE_LDFLAGS) -rpath $(abs_builddir)
cuda_emulator_la_LIBADD = libemulator.la libcudahost.la libcommon.la

if WATCHED_EMULATOR
# The same, with a call to watch.cc at each read and write, which makes it slower. The flags are CPPFLAGS so that
# they do not link ThreadSanitizer's library.
WATCHED_CPPFLAGS = -fsanitize=thread --param=tsan-instrument-func-entry-exit=0 -g1
WATCHED_LIBS = libwatch.la
check_LTLIBRARIES += libwatch.la cuda_watched.la
libwatch_la_SOURCES = tests/emulator/watch.cc
libwatch_la_CPPFLAGS = $(EMULATOR_CPPFLAGS)
libwatch_la_CXXFLAGS = $(EMULATOR_CXXFLAGS)
cuda_watched_la_SOURCES = $(cuda_emulator_la_SOURCES)
cuda_watched_la_CPPFLAGS = $(EMULATOR_CPPFLAGS) $(WATCHED_CPPFLAGS)
cuda_watched_la_CXXFLAGS = $(EMULATOR_CXXFLAGS)
cuda_watched_la_LDFLAGS = $(cuda_emulator_la_LDFLAGS)
cuda_watched_la_LIBADD = $(WATCHED_LIBS) $(cuda_emulator_la_LIBADD)
endif
endif
