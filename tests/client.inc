# The client library, trackctl load and deploy/.
EXTRA_DIST += tests/e2e/mock_servers.py tests/e2e/test_library_calls.py tests/e2e/test_load.py

check_PROGRAMS += tests/e2e/library_scenarios
tests_e2e_library_scenarios_LDADD = libtrackd.la

if HAVE_CMOCKA
check_PROGRAMS += tests/unit/test_servers tests/unit/test_load
TESTS += tests/unit/test_servers tests/unit/test_load
tests_unit_test_servers_SOURCES = tests/unit/test_servers.c client/servers.c
tests_unit_test_servers_CPPFLAGS = $(TEST_CPPFLAGS) $(CURL_CFLAGS)
tests_unit_test_servers_LDADD = libcommon.la $(CURL_LIBS) $(CMOCKA_LIBS)
tests_unit_test_load_SOURCES = tests/unit/test_load.c client/trackctl/load/histogram.c
tests_unit_test_load_CPPFLAGS = $(TEST_CPPFLAGS)
tests_unit_test_load_LDADD = $(CMOCKA_LIBS) -lm
endif
