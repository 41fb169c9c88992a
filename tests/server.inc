# The daemon, the codec and the client library.
EXTRA_DIST += \
	tests/e2e/conftest.py tests/e2e/daemon_process.py tests/e2e/small_events.py \
	tests/e2e/haproxy_process.py tests/e2e/test_haproxy.py tests/e2e/scraping.py tests/e2e/test_connections.py \
	tests/e2e/test_framing.py tests/e2e/test_grpc.py tests/e2e/test_monitoring.py tests/e2e/test_security.py \
	tests/e2e/test_bad_events.py tests/e2e/test_command_line.py \
	tests/e2e/test_library.py tests/e2e/test_limits.py tests/e2e/test_protobuf.py tests/e2e/test_rest.py \
	tests/e2e/test_scheduling.py tests/e2e/test_triton_client.py tests/unit/wire_testing.h

check_PROGRAMS += tests/e2e/library_user
tests_e2e_library_user_LDADD = libtrackd.la

# -rpath makes libtool build a shared object that is not installed.
check_LTLIBRARIES += mock_gpus.la
mock_gpus_la_SOURCES = tests/e2e/mock_gpus.c
mock_gpus_la_LDFLAGS = -module -avoid-version -rpath $(abs_builddir) -Wl,-Bsymbolic
mock_gpus_la_LIBADD = libengine.la libcommon.la
check_LTLIBRARIES += mock_nvml.la
mock_nvml_la_SOURCES = tests/e2e/mock_nvml.c
mock_nvml_la_LDFLAGS = -module -avoid-version -rpath $(abs_builddir)

if HAVE_CMOCKA
server_tests = tests/unit/test_address tests/unit/test_codec tests/unit/test_json_tensor tests/unit/test_queue \
	tests/unit/test_schedule
check_PROGRAMS += $(server_tests)
TESTS += $(server_tests)

SERVER_TEST_CPPFLAGS = $(SERVER_CPPFLAGS) $(CMOCKA_CFLAGS)
SERVER_TEST_LIBS = $(SERVER_LIBS) $(CMOCKA_LIBS)
tests_unit_test_address_CPPFLAGS = $(SERVER_TEST_CPPFLAGS)
tests_unit_test_address_LDADD = $(SERVER_TEST_LIBS)
tests_unit_test_codec_CPPFLAGS = $(SERVER_TEST_CPPFLAGS)
tests_unit_test_codec_LDADD = $(SERVER_TEST_LIBS)
tests_unit_test_json_tensor_CPPFLAGS = $(SERVER_TEST_CPPFLAGS)
tests_unit_test_json_tensor_LDADD = $(SERVER_TEST_LIBS)
tests_unit_test_queue_CPPFLAGS = $(SERVER_TEST_CPPFLAGS)
tests_unit_test_queue_LDADD = $(SERVER_TEST_LIBS)
tests_unit_test_schedule_SOURCES = tests/unit/test_schedule.c tests/unit/simulated_fleet.c tests/unit/simulated_fleet.h
tests_unit_test_schedule_CPPFLAGS = $(SERVER_TEST_CPPFLAGS)
tests_unit_test_schedule_LDADD = $(SERVER_TEST_LIBS)
endif
