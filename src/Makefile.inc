noinst_LTLIBRARIES += libengine.la
libengine_la_SOURCES = \
	src/beam.c src/beam.h \
	src/beam_fit.c src/beam_fit.h \
	src/detector.c src/detector.h \
	src/detector_dead.c \
	src/detector_field.c \
	src/detector_file.c \
	src/detector_lines.c \
	src/detector_parts.h \
	src/event.c src/event.h \
	src/files.c src/files.h \
	src/helix.c src/helix.h \
	src/hits.c src/hits.h \
	src/input_values.c src/input_values.h \
	src/installed.c src/installed.h \
	src/instance.c src/instance.h \
	src/kind.h \
	src/model.c src/model.h \
	src/notice.c src/notice.h \
	src/plan_file.c src/plan_file.h \
	src/safetensors.c src/safetensors.h \
	src/settings.c src/settings.h \
	src/sort.c src/sort.h \
	src/transfer.c src/transfer.h \
	src/api/answer.c src/api/answer.h \
	src/api/engine.c src/api/engine.h \
	src/api/model.c \
	src/calo/clusters.c src/calo/clusters.h \
	src/calo/geometry.c src/calo/geometry.h \
	src/cells/clusterer.h \
	src/cells/intake.c src/cells/intake.h \
	src/cells/load.c \
	src/cells/run.c \
	src/cells/sort.c src/cells/sort.h \
	src/device/cpu.c src/device/cpu.h \
	src/device/device.h \
	src/device/host_memory.c src/device/host_memory.h \
	src/device/open.c src/device/open.h \
	src/device/pool.c src/device/pool.h \
	src/device/radix_sort.c src/device/radix_sort.h \
	src/events/acts_hits.c src/events/acts_hits.h \
	src/events/acts_truth.c src/events/acts_truth.h \
	src/events/agreement.h \
	src/events/cells.c src/events/cells.h \
	src/events/event_file.c src/events/event_file.h \
	src/events/ids.c src/events/ids.h \
	src/events/labelled.c src/events/labelled.h \
	src/events/module_file.c \
	src/events/module_layout.c \
	src/events/modules.c src/events/modules.h \
	src/events/number.c src/events/number.h \
	src/events/particles.c src/events/particles.h \
	src/events/read.c src/events/read.h \
	src/events/table.c src/events/table.h \
	src/events/truth.c \
	src/following/follower.h \
	src/following/run.c \
	src/following/settings.c \
	src/gnn/export.c src/gnn/export.h \
	src/gnn/load.c \
	src/gnn/pipeline.c src/gnn/pipeline.h \
	src/graphs/budget.c src/graphs/budget.h \
	src/graphs/builder.h \
	src/graphs/components.c src/graphs/components.h \
	src/graphs/geometric.c \
	src/graphs/graph.c src/graphs/graph.h \
	src/graphs/hit_features.c src/graphs/hit_features.h \
	src/graphs/map_file.c src/graphs/map_file.h \
	src/graphs/map_index.c src/graphs/map_index.h \
	src/graphs/map_learner.c src/graphs/map_learner.h \
	src/graphs/metric_learning.c \
	src/graphs/module_map.c \
	src/kinds/echo.c \
	src/kinds/edge_scores.c \
	src/kinds/ftf_tracks.c \
	src/kinds/gnn_tracks.c \
	src/kinds/pixel_hits.c \
	src/kinds/pixel_tracks.c \
	src/kinds/seeds.c \
	src/kinds/topo_clusters.c \
	src/kinds/vertices.c \
	src/network/buffers.c \
	src/network/compile.c \
	src/network/features.c src/network/features.h \
	src/network/fixed.c src/network/fixed.h \
	src/network/hubs.c \
	src/network/inputs.c src/network/inputs.h \
	src/network/load.c \
	src/network/mlp.c src/network/mlp.h \
	src/network/network.h \
	src/network/run.c \
	src/planning/cover.c src/planning/cover.h \
	src/planning/cuts.c src/planning/cuts.h \
	src/planning/goal.c src/planning/goal.h \
	src/planning/occupancy.c \
	src/planning/planner.c src/planning/planner.h \
	src/planning/sample.c src/planning/sample.h \
	src/planning/targets.c src/planning/targets.h \
	src/planning/trial.c src/planning/trial.h \
	src/planning/zones.c src/planning/zones.h \
	src/scoring/score.c src/scoring/score.h \
	src/scoring/segments.c src/scoring/segments.h \
	src/scoring/track_score.c src/scoring/track_score.h \
	src/scoring/vertex_score.c src/scoring/vertex_score.h \
	src/seeding/layers.c src/seeding/layers.h \
	src/seeding/links.c src/seeding/links.h \
	src/seeding/region.c \
	src/seeding/run.c \
	src/seeding/seeder.h \
	src/seeding/settings.c \
	src/simulation/calorimeter.c src/simulation/calorimeter.h \
	src/simulation/digitise.c src/simulation/digitise.h \
	src/simulation/random.h \
	src/simulation/sensors.c \
	src/simulation/showers.c \
	src/simulation/simulate.c src/simulation/simulate.h \
	src/simulation/simulator.h \
	src/simulation/smeared_tracks.c src/simulation/smeared_tracks.h \
	src/simulation/transport.c \
	src/survey/bending.c \
	src/survey/layers.c \
	src/survey/paths.c \
	src/survey/sensors.c \
	src/survey/stages.h \
	src/survey/survey.c src/survey/survey.h \
	src/survey/tracks.c \
	src/tracks/compare.c src/tracks/compare.h \
	src/tracks/contest.c src/tracks/contest.h \
	src/tracks/fitter.c src/tracks/fitter.h \
	src/tracks/trigger.c src/tracks/trigger.h \
	src/tracks/walk.c src/tracks/walk.h \
	src/tuplets/finder.h \
	src/tuplets/pairs.c \
	src/tuplets/run.c \
	src/tuplets/settings.c \
	src/vertices/finder.c src/vertices/finder.h
libengine_la_CPPFLAGS = $(AM_CPPFLAGS) $(XXHASH_CFLAGS)
libengine_la_LIBADD = $(cpu_kernel_libraries) $(JANSSON_LIBS) $(XXHASH_LIBS) -lcsv -ldeflate -ldl -lm

# The same code as the programs link, with only the public header's functions to be seen.
include_HEADERS += src/api/trackd-engine.h
pkgconfig_DATA += src/api/trackd-engine.pc
lib_LTLIBRARIES += libtrackd-engine.la
libtrackd_engine_la_SOURCES =
libtrackd_engine_la_LIBADD = libengine.la libcommon.la
libtrackd_engine_la_LDFLAGS = -version-info 0:0:0 -no-undefined \
	-Wl,--version-script=$(top_srcdir)/src/api/trackd-engine.sym
EXTRA_libtrackd_engine_la_DEPENDENCIES = src/api/trackd-engine.sym
EXTRA_DIST += src/api/trackd-engine.sym
