check_LTLIBRARIES += libsupport.la
libsupport_la_SOURCES = \
	tests/support/counting.c tests/support/counting.h \
	tests/support/fitting.c tests/support/fitting.h \
	tests/support/random_network.c tests/support/random_network.h \
	tests/support/served.c tests/support/served.h

check_PROGRAMS += trackd-bench
bundled_programs += trackd-bench
trackd_bench_SOURCES = tests/bench/bench.c tests/bench/costs.c tests/bench/costs.h
trackd_bench_LDADD = libsupport.la libengine.la libcommon.la

if HAVE_CMOCKA
check_LTLIBRARIES += libtestseeding.la
libtestseeding_la_SOURCES = \
	tests/unit/seed_reference.c tests/unit/seed_reference.h \
	tests/unit/seeding.c tests/unit/seeding.h
libtestseeding_la_CPPFLAGS = $(TEST_CPPFLAGS)

device_tests += tests/unit/test_seeds tests/unit/test_seed_physics tests/unit/test_edge_scores
tests_unit_test_seeds_CPPFLAGS = $(TEST_CPPFLAGS)
tests_unit_test_seeds_LDADD = libtestseeding.la libsupport.la $(DEVICE_TEST_LIBS)
tests_unit_test_seed_physics_CPPFLAGS = $(TEST_CPPFLAGS)
tests_unit_test_seed_physics_LDADD = libtestseeding.la libsupport.la $(DEVICE_TEST_LIBS)
tests_unit_test_edge_scores_CPPFLAGS = $(TEST_CPPFLAGS)
tests_unit_test_edge_scores_LDADD = libsupport.la $(DEVICE_TEST_LIBS)

tests_unit_test_following_CPPFLAGS = $(EVENT_TEST_CPPFLAGS)
tests_unit_test_following_LDADD = libtestseeding.la libsupport.la $(DEVICE_TEST_LIBS)
device_tests += tests/unit/test_following tests/unit/test_track_kinds tests/unit/test_walk
tests_unit_test_track_kinds_CPPFLAGS = $(EVENT_TEST_CPPFLAGS)
tests_unit_test_track_kinds_LDADD = libtestseeding.la libsupport.la $(DEVICE_TEST_LIBS)
tests_unit_test_walk_SOURCES = tests/unit/test_walk.c tests/unit/walking.c tests/unit/walking.h
tests_unit_test_walk_CPPFLAGS = $(EVENT_TEST_CPPFLAGS)
tests_unit_test_walk_LDADD = libsupport.la $(DEVICE_TEST_LIBS)

device_tests += tests/unit/test_pixel_tracks
tests_unit_test_pixel_tracks_CPPFLAGS = $(EVENT_TEST_CPPFLAGS)
tests_unit_test_pixel_tracks_LDADD = libtestseeding.la libsupport.la $(DEVICE_TEST_LIBS)

device_tests += tests/unit/test_cells
tests_unit_test_cells_CPPFLAGS = $(EVENT_TEST_CPPFLAGS)
tests_unit_test_cells_LDADD = libsupport.la $(DEVICE_TEST_LIBS)

device_tests += tests/unit/test_vertices
tests_unit_test_vertices_CPPFLAGS = $(EVENT_TEST_CPPFLAGS)
tests_unit_test_vertices_LDADD = libtestseeding.la libsupport.la $(DEVICE_TEST_LIBS)

device_tests += tests/unit/test_topo_clusters
tests_unit_test_topo_clusters_SOURCES = tests/unit/test_topo_clusters.c \
	tests/unit/topo_reference.c tests/unit/topo_reference.h
tests_unit_test_topo_clusters_CPPFLAGS = $(EVENT_TEST_CPPFLAGS)
tests_unit_test_topo_clusters_LDADD = libsupport.la $(DEVICE_TEST_LIBS)

check_PROGRAMS += tests/unit/test_maths
TESTS += tests/unit/test_maths
tests_unit_test_maths_CPPFLAGS = $(TEST_CPPFLAGS)
tests_unit_test_maths_LDADD = $(CMOCKA_LIBS) -lm
endif

EXTRA_DIST += tests/e2e/test_model_files.py tests/e2e/test_seeds.py \
	tests/e2e/test_ftf_tracks.py tests/e2e/gnn_models.py tests/e2e/test_gnn_tracks.py tests/e2e/test_graph_files.py tests/e2e/test_training.py

EXTRA_DIST += tests/e2e/test_cells.py tests/e2e/test_pixel_tracks.py
EXTRA_DIST += tests/e2e/test_vertices.py tests/e2e/test_topo_clusters.py
