cuda_kernel_sources = \
	kernels/cuda_kernels.cu \
	kernels/cuda_sort.cu \
	kernels/network/stage_cublas.cu \
	kernels/network/stage_mma.cu \
	kernels/network/stage_wgmma.cu
cuda_kernel_headers = \
	kernels/cuda_dialect.h kernels/cuda_kernels.h kernels/cuda_sort.h kernels/network/stage_cuda.h \
	kernels/network/tile.cuh kernels/network/tile_share.cuh
MODULE_LDFLAGS = -module -avoid-version -shared -Wl,--version-script=$(srcdir)/src/cuda/module.map
EXTRA_DIST += src/cuda/module.map

if HAVE_CUDA
# The host's half of the module, which the emulator shares.
noinst_LTLIBRARIES += libcudahost.la
libcudahost_la_SOURCES = \
	src/cuda/device.c src/cuda/device.h \
	src/cuda/lane.c src/cuda/lane.h \
	src/cuda/marks.c src/cuda/marks.h \
	src/cuda/module.c \
	src/cuda/stage.c src/cuda/stage.h
libcudahost_la_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
endif

if CUDA_MODULE
pkglib_LTLIBRARIES = cuda.la
cuda_la_SOURCES = $(cuda_kernel_sources) $(cuda_kernel_headers)
cuda_la_LDFLAGS = $(MODULE_LDFLAGS) $(CUDA_LDFLAGS)
cuda_la_LIBADD = libcudahost.la libcommon.la -lcublas -lcudart_static -lstdc++ -ldl -lrt -lm
endif

# nvcc passes libtool's -fPIC on to the host compiler. -lineinfo lets NVIDIA's tools name source lines.
AM_NVCCFLAGS = -std=c++17 -O2 -lineinfo --fmad=false --forward-unknown-to-host-compiler -DTD_CUDA -I$(top_srcdir)
# No cut depends on a network's last bits, and an exact division or root costs as much as the rest of an activation.
kernels/network/stage_mma.lo kernels/network/stage_wgmma.lo: AM_NVCCFLAGS += --prec-div=false --prec-sqrt=false
# Only sm_90 has its instructions, so only such a GPU is given this kernel.
kernels/network/stage_wgmma.lo: CUDA_GENCODE = -gencode=arch=compute_90a,code=sm_90a

SUFFIXES = .cu
# Beside each object are its PTX and ptxas's report of registers and spills, for tests/gpu/check-code.
.cu.lo:
	$(AM_V_GEN)$(MKDIR_P) $*.kept && \
	$(LIBTOOL) $(AM_V_lt) --tag=CC --mode=compile $(NVCC) $(AM_NVCCFLAGS) $(CUDA_GENCODE) $(NVCCFLAGS) \
		-Xptxas=-v --keep --keep-dir=$*.kept -MMD -MP -MT $@ -MF $*.d -c -o $@ $< 2>$*.ptxas && \
	cat $*.kept/*.ptx >$*.ptx; \
	status=$$?; rm -r $*.kept; sed '/^ptxas info/d; /bytes stack frame/d' $*.ptxas >&2; exit $$status
-include $(cuda_kernel_sources:.cu=.d)
CLEANFILES += $(cuda_kernel_sources:.cu=.d) $(cuda_kernel_sources:.cu=.ptx) $(cuda_kernel_sources:.cu=.ptxas)
