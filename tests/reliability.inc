# Faults, reloads, sharing, and the long runs that docs/reference/scheduling.md describes.
EXTRA_DIST += \
	tests/bench/overload.py tests/bench/scale.py \
	tests/e2e/default_events.py tests/e2e/emulated_gpus.py tests/e2e/soak.py \
	tests/e2e/test_allocation_failures.py tests/e2e/test_faults.py tests/e2e/test_reload.py \
	tests/e2e/test_sharing.py tests/e2e/test_soak.py tests/e2e/test_solo_answers.py

# The daemon's own objects, linked to an allocator that fails when a test tells it to.
check_PROGRAMS += trackd-short-of-memory
trackd_short_of_memory_SOURCES = tests/e2e/failing_allocator.c
trackd_short_of_memory_LDFLAGS = \
	-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc,--wrap=strdup,--wrap=mmap
trackd_short_of_memory_LDADD = $(trackd_OBJECTS) $(trackd_LDADD)
trackd_short_of_memory_DEPENDENCIES = $(trackd_OBJECTS) $(trackd_DEPENDENCIES)

# Builds only what the tests marked "threads" use, and runs $(TESTS).
.PHONY: check-threads
check-threads: all
	$(MAKE) $(AM_MAKEFLAGS) check check_PROGRAMS='$(TESTS)' \
		check_LTLIBRARIES='$(filter cuda_emulator.la,$(check_LTLIBRARIES))'

PYTHON_RUN = $(AM_TESTS_ENVIRONMENT) PYTHONPATH=$(srcdir)/tests/e2e $(srcdir)/.venv/bin/python -u
SOAK_SECONDS = 600
OVERLOAD_SECONDS = 20

.PHONY: soak overload scale
soak: all
	$(MAKE) $(AM_MAKEFLAGS) cuda_emulator.la
	$(srcdir)/run venv
	$(PYTHON_RUN) $(srcdir)/tests/e2e/soak.py --seconds $(SOAK_SECONDS)
overload: all
	$(srcdir)/run venv
	$(PYTHON_RUN) $(srcdir)/tests/bench/overload.py --seconds $(OVERLOAD_SECONDS)
scale: all
	$(srcdir)/run venv
	$(PYTHON_RUN) $(srcdir)/tests/bench/scale.py
