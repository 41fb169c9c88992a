# The client library, trackctl load and deploy/.
EXTRA_DIST += tests/e2e/mock_servers.py tests/e2e/test_library_calls.py tests/e2e/test_load.py tests/e2e/test_jobs.py \
	tests/e2e/test_client_security.py tests/e2e/test_failover.py tests/e2e/test_deploy.py tests/e2e/alerts_test.yml

check_PROGRAMS += tests/e2e/library_scenarios
tests_e2e_library_scenarios_LDADD = libtrackd.la

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/test_servers tests/unit/test_load tests/unit/test_text
TESTS += tests/unit/test_servers tests/unit/test_load tests/unit/test_text
tests_unit_test_servers_SOURCES = tests/unit/test_servers.c client/servers.c
tests_unit_test_servers_CPPFLAGS = $(TEST_CPPFLAGS) $(CURL_CFLAGS)
tests_unit_test_servers_LDADD = libcommon.la $(CURL_LIBS) $(CMOCKA_LIBS)
tests_unit_test_load_SOURCES = tests/unit/test_load.c client/trackctl/load/histogram.c
tests_unit_test_load_CPPFLAGS = $(TEST_CPPFLAGS)
tests_unit_test_load_LDADD = $(CMOCKA_LIBS) -lm
tests_unit_test_text_CPPFLAGS = $(TEST_CPPFLAGS)
tests_unit_test_text_LDADD = $(TEXT_LIBS) $(CMOCKA_LIBS) -lm
endif

EXTRA_DIST += tests/bench/serving.py

check_PROGRAMS += tests/bench/in_process
tests_bench_in_process_SOURCES = tests/bench/in_process.c \
	client/trackctl/backend.c client/trackctl/cli.c client/trackctl/output.c client/trackctl/gate.c client/trackctl/remote.c \
	client/trackctl/request.c client/trackctl/results.c client/trackctl/track_columns.c client/trackctl/track_file.c \
	client/trackctl/calorimeter_files.c
tests_bench_in_process_CPPFLAGS = $(trackctl_CPPFLAGS)
tests_bench_in_process_LDADD = $(trackctl_LDADD)

check_LTLIBRARIES += triton_echo.la
triton_echo_la_SOURCES = tests/bench/triton_echo.c
triton_echo_la_LDFLAGS = -module -avoid-version -rpath $(abs_builddir)

# TRACKD_DATA and TRITON_SERVER are optional; docs/performance.md explains them.
.PHONY: bench-serving
bench-serving: all
	$(MAKE) $(AM_MAKEFLAGS) tests/bench/in_process triton_echo.la
	$(srcdir)/run venv
	$(AM_TESTS_ENVIRONMENT) PYTHONPATH=$(srcdir)/tests/e2e $(srcdir)/.venv/bin/python -u \
		$(srcdir)/tests/bench/serving.py --data '$(TRACKD_DATA)' --triton '$(TRITON_SERVER)'

EXTRA_DIST += tests/bench/trigger.py tests/e2e/test_fixed_point.py \
	tests/e2e/test_trigger.py tests/e2e/trigger_events.py tests/training/fixed_reference.py
.PHONY: bench-trigger
bench-trigger: all
	$(MAKE) $(AM_MAKEFLAGS) tests/bench/in_process
	$(srcdir)/run venv
	$(BENCH_RUN) $(srcdir)/tests/bench/trigger.py
