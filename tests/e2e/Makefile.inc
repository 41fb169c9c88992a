# The programs and modules that pytest's end-to-end tests run.
EXTRA_DIST += tests/e2e/alerts_test.yml

check_PROGRAMS += tests/e2e/library_scenarios tests/e2e/library_user
tests_e2e_library_scenarios_LDADD = libtrackd.la
tests_e2e_library_user_LDADD = libtrackd.la

check_LTLIBRARIES += mock_gpus.la mock_nvml.la
mock_gpus_la_SOURCES = tests/e2e/mock_gpus.c
mock_gpus_la_LDFLAGS = $(TEST_MODULE_LDFLAGS) -Wl,-Bsymbolic
mock_gpus_la_LIBADD = libengine.la libcommon.la
mock_nvml_la_SOURCES = tests/e2e/mock_nvml.c
mock_nvml_la_LDFLAGS = $(TEST_MODULE_LDFLAGS)

# The daemon's own objects, linked to an allocator that fails when a test tells it to.
check_PROGRAMS += trackd-short-of-memory
trackd_short_of_memory_SOURCES = tests/e2e/failing_allocator.c
trackd_short_of_memory_LDFLAGS = \
	-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc,--wrap=strdup,--wrap=mmap
trackd_short_of_memory_LDADD = $(trackd_OBJECTS) $(trackd_LDADD)
trackd_short_of_memory_DEPENDENCIES = $(trackd_OBJECTS) $(trackd_DEPENDENCIES)

check_PROGRAMS += trackd-old-microhttpd
trackd_old_microhttpd_SOURCES = tests/e2e/old_microhttpd.c
trackd_old_microhttpd_CPPFLAGS = $(SERVER_CPPFLAGS)
trackd_old_microhttpd_LDFLAGS = -Wl,--wrap=MHD_create_response_from_callback,--wrap=MHD_queue_response
trackd_old_microhttpd_LDADD = $(trackd_OBJECTS) $(trackd_LDADD)
trackd_old_microhttpd_DEPENDENCIES = $(trackd_OBJECTS) $(trackd_DEPENDENCIES)

SOAK_SECONDS = 600
.PHONY: soak
soak: all
	$(MAKE) $(AM_MAKEFLAGS) cuda_emulator.la
	$(srcdir)/run venv
	$(PYTHON_RUN) $(srcdir)/tests/e2e/soak.py --seconds $(SOAK_SECONDS)
