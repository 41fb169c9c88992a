EXTRA_DIST += tests/gpu/bundled tests/gpu/check-code tests/gpu/find-cublas tests/gpu/make-bundle tests/gpu/run \
	tests/gpu/targets

if CUDA_MODULE
TESTS += tests/gpu/check-code
endif

gpu_bundle = $(PACKAGE)-gpu-$(VERSION)
bundled_programs = $(bin_PROGRAMS) trackd-bench
CLEANFILES += $(gpu_bundle).tar.gz

.PHONY: gpu-bundle
gpu-bundle: all
	@test -n '$(pkglib_LTLIBRARIES)' -a -n '$(strip $(device_tests))' || \
		{ echo 'The GPU bundle needs a build with the CUDA module and cmocka.' >&2; exit 1; }
	$(MAKE) $(AM_MAKEFLAGS) $(bundled_programs) $(device_tests)
	$(srcdir)/tests/gpu/make-bundle $(gpu_bundle) $(srcdir) .libs/cuda.so $(bundled_programs) -- $(device_tests)
