noinst_LTLIBRARIES += libengine.la
libengine_la_SOURCES = \
	src/calo/clusters.c src/calo/clusters.h \
	src/calo/geometry.c src/calo/geometry.h \
	src/cells/clusterer.h \
	src/cells/inputs.c src/cells/inputs.h \
	src/cells/load.c \
	src/cells/run.c \
	src/cells/sort.c src/cells/sort.h \
	src/clue/run.c src/clue/run.h \
	src/core/crowding.c src/core/crowding.h \
	src/core/event.c src/core/event.h \
	src/core/input_values.c src/core/input_values.h \
	src/core/instance.c src/core/instance.h \
	src/core/interface.c src/core/interface.h \
	src/core/kind.h \
	src/core/model.c src/core/model.h \
	src/core/plan_file.c src/core/plan_file.h \
	src/core/safetensors.c src/core/safetensors.h \
	src/core/settings.c src/core/settings.h \
	src/core/transfer.c src/core/transfer.h \
	src/core/api/answer.c src/core/api/answer.h \
	src/core/api/engine.c src/core/api/engine.h \
	src/core/api/host_state.c src/core/api/host_state.h \
	src/core/api/model.c \
	src/datasets/acts_hits.c src/datasets/acts_hits.h \
	src/datasets/acts_truth.c src/datasets/acts_truth.h \
	src/datasets/agreement.h \
	src/datasets/cells.c src/datasets/cells.h \
	src/datasets/energies.c src/datasets/energies.h \
	src/datasets/labelled.c src/datasets/labelled.h \
	src/datasets/particles.c src/datasets/particles.h \
	src/datasets/read.c src/datasets/read.h \
	src/datasets/track_file.c src/datasets/track_file.h \
	src/datasets/truth.c src/datasets/truth.h \
	src/detector/acts_geometry.h \
	src/detector/dead_file.c src/detector/dead_file.h \
	src/detector/detector.c src/detector/detector.h \
	src/detector/field.c \
	src/detector/field_file.c src/detector/field_file.h \
	src/detector/file.c src/detector/file.h \
	src/detector/helix.c src/detector/helix.h \
	src/detector/lines.c \
	src/detector/locator.c src/detector/locator.h \
	src/detector/module_file.c \
	src/detector/module_layout.c \
	src/detector/modules.c src/detector/modules.h \
	src/detector/species.c src/detector/species.h \
	src/device/cpu.c src/device/cpu.h \
	src/device/device.h \
	src/device/host_memory.c src/device/host_memory.h \
	src/device/open.c src/device/open.h \
	src/device/pool.c src/device/pool.h \
	src/device/radix_sort.c src/device/radix_sort.h \
	src/device/sort.c src/device/sort.h \
	src/fit/deliver.c \
	src/fit/details.c src/fit/details.h \
	src/fit/fitter.c src/fit/fitter.h \
	src/fit/geometry.c src/fit/geometry.h \
	src/fit/settings.c \
	src/following/follower.h \
	src/following/run.c \
	src/following/search.c src/following/search.h \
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
	src/graphs/metric_learning.c \
	src/graphs/module_map.c \
	src/hits/beam.c src/hits/beam.h \
	src/hits/beam_fit.c src/hits/beam_fit.h \
	src/hits/columns.c src/hits/columns.h \
	src/hits/notice.c src/hits/notice.h \
	src/intake/cells.c src/intake/cells.h \
	src/intake/features.c src/intake/features.h \
	src/intake/hit_model.c src/intake/hit_model.h \
	src/intake/labels.c src/intake/labels.h \
	src/io/event_file.c src/io/event_file.h \
	src/io/files.c src/io/files.h \
	src/io/gzip.c src/io/gzip.h \
	src/io/number.c src/io/number.h \
	src/io/pages.h \
	src/io/table.c src/io/table.h \
	src/kinds/all_tracks.c \
	src/kinds/clue_clusters.c \
	src/kinds/echo.c \
	src/kinds/edge_scores.c \
	src/kinds/ftf_tracks.c \
	src/kinds/gnn_tracks.c \
	src/kinds/list.c src/kinds/list.h \
	src/kinds/pixel_hits.c \
	src/kinds/pixel_tracks.c \
	src/kinds/seeds.c \
	src/kinds/topo_clusters.c \
	src/kinds/track_fit.c \
	src/kinds/vertices.c \
	src/network/batch.c src/network/batch.h \
	src/network/buffers.c src/network/buffers.h \
	src/network/compile.c src/network/compile.h \
	src/network/features.c src/network/features.h \
	src/network/fixed.c src/network/fixed.h \
	src/network/gate.c src/network/gate.h \
	src/network/inputs.c src/network/inputs.h \
	src/network/load.c src/network/load.h \
	src/network/mlp.c src/network/mlp.h \
	src/network/network.c src/network/network.h \
	src/network/run.c src/network/run.h \
	src/passes/passes.h \
	src/passes/run.c \
	src/passes/settings.c \
	src/seeds/layers.c src/seeds/layers.h \
	src/seeds/links.c src/seeds/links.h \
	src/seeds/region.c \
	src/seeds/run.c \
	src/seeds/seeder.h \
	src/seeds/settings.c src/seeds/settings.h \
	src/simulation/calorimeter.c src/simulation/calorimeter.h \
	src/simulation/calorimeter_file.c \
	src/simulation/digitise.c src/simulation/digitise.h \
	src/simulation/generator.c src/simulation/generator.h \
	src/simulation/points.c src/simulation/points.h \
	src/simulation/random.h \
	src/simulation/sensors.c src/simulation/sensors.h \
	src/simulation/settings.h \
	src/simulation/setup.c src/simulation/setup.h \
	src/simulation/showers.c \
	src/simulation/simulate.c src/simulation/simulate.h \
	src/simulation/simulator.c src/simulation/simulator.h \
	src/simulation/smeared_tracks.c src/simulation/smeared_tracks.h \
	src/simulation/transport.c src/simulation/transport.h \
	src/tracks/compare.c src/tracks/compare.h \
	src/tracks/contest.c src/tracks/contest.h \
	src/tracks/trigger.c src/tracks/trigger.h \
	src/tracks/walk.c src/tracks/walk.h \
	src/tuplets/finder.h \
	src/tuplets/pairs.c src/tuplets/pairs.h \
	src/tuplets/run.c \
	src/tuplets/settings.c \
	src/vertices/finder.c src/vertices/finder.h
libengine_la_CPPFLAGS = $(AM_CPPFLAGS) $(XXHASH_CFLAGS)
libengine_la_LIBADD = $(cpu_kernel_libraries) $(JANSSON_LIBS) $(XXHASH_LIBS) -lcsv -ldeflate -ldl -lm

# The same code as the programs link, with only the public header's functions to be seen.
include_HEADERS += src/core/api/trackd-engine.h
pkgconfig_DATA += src/core/api/trackd-engine.pc
lib_LTLIBRARIES += libtrackd-engine.la
libtrackd_engine_la_SOURCES =
libtrackd_engine_la_LIBADD = libengine.la libcommon.la
libtrackd_engine_la_LDFLAGS = -version-info 0:0:0 -no-undefined \
	-Wl,--version-script=$(top_srcdir)/src/core/api/trackd-engine.sym
EXTRA_libtrackd_engine_la_DEPENDENCIES = src/core/api/trackd-engine.sym
EXTRA_DIST += src/core/api/trackd-engine.sym

# For the tools. The daemon does not link it.
noinst_LTLIBRARIES += libanalysis.la
libanalysis_la_SOURCES = \
	src/analysis/drawing/track_drawing.c src/analysis/drawing/track_drawing.h \
	src/analysis/explaining/changes.c src/analysis/explaining/changes.h \
	src/analysis/explaining/experiment.c src/analysis/explaining/experiment.h \
	src/analysis/explaining/explain.c src/analysis/explaining/explain.h \
	src/analysis/explaining/layer_changes.c src/analysis/explaining/layer_changes.h \
	src/analysis/explaining/remedy.c src/analysis/explaining/remedy.h \
	src/analysis/explaining/report.c src/analysis/explaining/report.h \
	src/analysis/explaining/stages.c src/analysis/explaining/stages.h \
	src/analysis/explaining/traced_particle.c src/analysis/explaining/traced_particle.h \
	src/analysis/explaining/watch.c src/analysis/explaining/watch.h \
	src/analysis/finder.c src/analysis/finder.h \
	src/analysis/learning/map_learner.c src/analysis/learning/map_learner.h \
	src/analysis/linear.c src/analysis/linear.h \
	src/analysis/planning/cover.c src/analysis/planning/cover.h \
	src/analysis/planning/cuts.c src/analysis/planning/cuts.h \
	src/analysis/planning/goal.c src/analysis/planning/goal.h \
	src/analysis/planning/occupancy.c src/analysis/planning/occupancy.h \
	src/analysis/planning/ladder.c src/analysis/planning/ladder.h \
	src/analysis/planning/pass_planner.c src/analysis/planning/pass_planner.h \
	src/analysis/planning/pass_trial.c src/analysis/planning/pass_trial.h \
	src/analysis/planning/planner.c src/analysis/planning/planner.h \
	src/analysis/planning/request.h \
	src/analysis/planning/sample.c src/analysis/planning/sample.h \
	src/analysis/planning/strips.c src/analysis/planning/strips.h \
	src/analysis/planning/targets.c src/analysis/planning/targets.h \
	src/analysis/planning/trial.c src/analysis/planning/trial.h \
	src/analysis/planning/zones.c src/analysis/planning/zones.h \
	src/analysis/scoring/efficiency.c src/analysis/scoring/efficiency.h \
	src/analysis/scoring/found.c src/analysis/scoring/found.h \
	src/analysis/scoring/hit_sources.c src/analysis/scoring/hit_sources.h \
	src/analysis/scoring/overview.c src/analysis/scoring/overview.h \
	src/analysis/scoring/resolutions.c src/analysis/scoring/resolutions.h \
	src/analysis/scoring/score.c src/analysis/scoring/score.h \
	src/analysis/scoring/segments.c src/analysis/scoring/segments.h \
	src/analysis/scoring/selection.c src/analysis/scoring/selection.h \
	src/analysis/scoring/totals.c src/analysis/scoring/totals.h \
	src/analysis/scoring/track_score.c src/analysis/scoring/track_score.h \
	src/analysis/scoring/true_beam.c src/analysis/scoring/true_beam.h \
	src/analysis/scoring/true_helix.c src/analysis/scoring/true_helix.h \
	src/analysis/scoring/vertex_score.c src/analysis/scoring/vertex_score.h \
	src/analysis/statistics.c src/analysis/statistics.h \
	src/analysis/survey/beam_length.c \
	src/analysis/survey/coverage.c \
	src/analysis/survey/crowding.c \
	src/analysis/survey/dead_regions.c src/analysis/survey/dead_regions.h \
	src/analysis/survey/describe.c \
	src/analysis/survey/field_fit.c src/analysis/survey/field_fit.h \
	src/analysis/survey/found_tracks.c \
	src/analysis/survey/input.h \
	src/analysis/survey/layers.c \
	src/analysis/survey/noise_fit.c src/analysis/survey/noise_fit.h \
	src/analysis/survey/paths.c \
	src/analysis/survey/refine.c \
	src/analysis/survey/sensors.c \
	src/analysis/survey/stages.h \
	src/analysis/survey/strip_rings.c \
	src/analysis/survey/supports.c \
	src/analysis/survey/survey.c src/analysis/survey/survey.h \
	src/analysis/survey/track_fit.c src/analysis/survey/track_fit.h \
	src/analysis/survey/track_model.c src/analysis/survey/track_model.h \
	src/analysis/survey/tracks.h \
	src/analysis/survey/true_tracks.c

# A search's default settings are compiled in, as a list of bytes, so that no model needs an installed file for them.
EXTRA_DIST += src/following/default_seeding.json
BUILT_SOURCES += src/following/default_seeding.bytes
CLEANFILES += src/following/default_seeding.bytes
$(filter %search.lo,$(libengine_la_OBJECTS)): src/following/default_seeding.bytes
src/following/%.bytes: src/following/%.json
	$(AM_V_GEN)$(MKDIR_P) $(@D) && od -An -v -tu1 $< | sed 's/[0-9]\+/&,/g' >$@
