# A test is one file, and its name in one of the lists here.
UNIT_CPPFLAGS = $(CMOCKA_CFLAGS) $(MHD_CFLAGS) $(PROTOBUF_C_CFLAGS) \
	-DTD_SOURCE_DIR='"$(abs_top_srcdir)"' -DTD_BUILT_MODULES='"$(abs_top_builddir)/.libs"'
tests/unit/%.o: AM_CPPFLAGS += $(UNIT_CPPFLAGS)
tests/unit/%.lo: AM_CPPFLAGS += $(UNIT_CPPFLAGS)

if HAVE_CMOCKA
check_PROGRAMS += $(device_tests) $(engine_tests) $(server_tests) $(client_tests)
TESTS += $(device_tests) $(engine_tests) $(server_tests) $(client_tests)

check_LTLIBRARIES += libunit.la
libunit_la_SOURCES = \
	tests/unit/building.c tests/unit/building.h \
	tests/unit/devices.c tests/unit/devices.h \
	tests/unit/events.h \
	tests/unit/fit_reference.c tests/unit/fit_reference.h \
	tests/unit/fit_scene.c tests/unit/fit_scene.h \
	tests/unit/seed_reference.c tests/unit/seed_reference.h \
	tests/unit/seeding.c tests/unit/seeding.h \
	tests/unit/simulated_fleet.c tests/unit/simulated_fleet.h \
	tests/unit/stage_reference.c tests/unit/stage_reference.h \
	tests/unit/testing.h \
	tests/unit/topo_reference.c tests/unit/topo_reference.h \
	tests/unit/walking.c tests/unit/walking.h
# For every program that has no _LDADD of its own.
LDADD = libunit.la libsupport.la libanalysis.la libengine.la libcommon.la $(CMOCKA_LIBS)

# These run on every device (see devices.h), and go in the GPU bundle. The longest starts first.
device_tests = \
	tests/unit/test_track_kinds \
	tests/unit/test_beam \
	tests/unit/test_cells \
	tests/unit/test_chains \
	tests/unit/test_clue_clusters \
	tests/unit/test_device \
	tests/unit/test_edge_scores \
	tests/unit/test_fit \
	tests/unit/test_fit_details \
	tests/unit/test_fit_particles \
	tests/unit/test_following \
	tests/unit/test_metric_learning \
	tests/unit/test_module_map \
	tests/unit/test_pixel_tracks \
	tests/unit/test_profile \
	tests/unit/test_seed_physics \
	tests/unit/test_seeds \
	tests/unit/test_stage \
	tests/unit/test_topo_clusters \
	tests/unit/test_vertices \
	tests/unit/test_walk

engine_tests = \
	tests/unit/test_detector \
	tests/unit/test_engine \
	tests/unit/test_engine_memory \
	tests/unit/test_event_file \
	tests/unit/test_explained_cuts \
	tests/unit/test_fit_pulls \
	tests/unit/test_graph_hubs \
	tests/unit/test_gzip \
	tests/unit/test_host_memory \
	tests/unit/test_maths \
	tests/unit/test_read \
	tests/unit/test_score \
	tests/unit/test_simulate \
	tests/unit/test_slab \
	tests/unit/test_survey
tests_unit_test_engine_LDADD = libtrackd-engine.la $(LDADD)

server_tests = \
	tests/unit/test_address \
	tests/unit/test_codec \
	tests/unit/test_json_tensor \
	tests/unit/test_networks \
	tests/unit/test_options \
	tests/unit/test_queue \
	tests/unit/test_schedule \
	tests/unit/test_schedule_reruns
SERVER_TEST_LIBS = $(SERVER_LIBS) $(CMOCKA_LIBS)
tests_unit_test_address_LDADD = $(SERVER_TEST_LIBS)
tests_unit_test_codec_LDADD = $(SERVER_TEST_LIBS)
tests_unit_test_json_tensor_LDADD = $(SERVER_TEST_LIBS)
tests_unit_test_networks_LDADD = $(SERVER_TEST_LIBS)
tests_unit_test_options_LDADD = $(SERVER_TEST_LIBS)
tests_unit_test_queue_LDADD = $(SERVER_TEST_LIBS)
tests_unit_test_schedule_LDADD = libunit.la $(SERVER_TEST_LIBS)
tests_unit_test_schedule_reruns_LDADD = libunit.la $(SERVER_TEST_LIBS)

client_tests = \
	tests/unit/test_load \
	tests/unit/test_servers \
	tests/unit/test_text
tests_unit_test_load_SOURCES = tests/unit/test_load.c client/trackctl/load/histogram.c
tests_unit_test_load_LDADD = $(CMOCKA_LIBS) -lm
tests_unit_test_servers_SOURCES = tests/unit/test_servers.c client/library/servers.c
tests_unit_test_servers_CPPFLAGS = $(AM_CPPFLAGS) $(CURL_CFLAGS)
tests_unit_test_servers_LDADD = libcommon.la $(CURL_LIBS) $(CMOCKA_LIBS)
tests_unit_test_text_LDADD = $(TEXT_LIBS) libcommon.la $(CMOCKA_LIBS) -lm

if HAVE_CUDA
check_PROGRAMS += $(emulator_tests)
TESTS += $(emulator_tests)
emulator_tests = \
	tests/unit/test_costs \
	tests/unit/test_cuda_module \
	tests/unit/test_emulator
tests_unit_test_emulator_SOURCES = tests/unit/test_emulator.cc
tests_unit_test_emulator_CPPFLAGS = $(EMULATOR_CPPFLAGS) $(WATCHED_CPPFLAGS)
tests_unit_test_emulator_CXXFLAGS = $(EMULATOR_CXXFLAGS)
tests_unit_test_emulator_LDADD = $(WATCHED_LIBS) libemulator.la $(CMOCKA_LIBS)
endif
endif
