bin_PROGRAMS += trackctl
dist_man_MANS += client/trackctl/trackctl.1
trackctl_SOURCES = \
	client/trackctl/backend/backend.c client/trackctl/backend/backend.h \
	client/trackctl/backend/remote.c client/trackctl/backend/remote.h \
	client/trackctl/base/jobs.c client/trackctl/base/jobs.h \
	client/trackctl/base/model_needs.c client/trackctl/base/model_needs.h \
	client/trackctl/base/names.c client/trackctl/base/names.h \
	client/trackctl/base/progress.c client/trackctl/base/progress.h \
	client/trackctl/base/tensor_list.c client/trackctl/base/tensor_list.h \
	client/trackctl/base/terminal.c client/trackctl/base/terminal.h \
	client/trackctl/commands/commands.h \
	client/trackctl/commands/detector.c \
	client/trackctl/commands/eval.c \
	client/trackctl/commands/explain.c \
	client/trackctl/commands/graph.c \
	client/trackctl/commands/learn_map.c \
	client/trackctl/commands/load.c \
	client/trackctl/commands/pbtxt.c \
	client/trackctl/commands/plan.c \
	client/trackctl/commands/plot.c \
	client/trackctl/commands/run.c \
	client/trackctl/commands/selection_options.c client/trackctl/commands/selection_options.h \
	client/trackctl/commands/simulate.c \
	client/trackctl/commands/status.c \
	client/trackctl/commands/truth_options.c client/trackctl/commands/truth_options.h \
	client/trackctl/files/folder.c client/trackctl/files/folder.h \
	client/trackctl/files/output.c client/trackctl/files/output.h \
	client/trackctl/files/overwrite.c client/trackctl/files/overwrite.h \
	client/trackctl/files/suffixes.c client/trackctl/files/suffixes.h \
	client/trackctl/formats/calorimeter_files.c client/trackctl/formats/calorimeter_files.h \
	client/trackctl/formats/event_inputs.c client/trackctl/formats/event_inputs.h \
	client/trackctl/formats/event_text.c client/trackctl/formats/event_text.h \
	client/trackctl/formats/explanation.c client/trackctl/formats/explanation.h \
	client/trackctl/formats/graph_file.c client/trackctl/formats/graph_file.h \
	client/trackctl/formats/json_file.c client/trackctl/formats/json_file.h \
	client/trackctl/formats/made_hits.c client/trackctl/formats/made_hits.h \
	client/trackctl/formats/result_reader.c client/trackctl/formats/result_reader.h \
	client/trackctl/formats/result_writer.c client/trackctl/formats/result_writer.h \
	client/trackctl/formats/track_columns.c client/trackctl/formats/track_columns.h \
	client/trackctl/load/drive.c client/trackctl/load/drive.h \
	client/trackctl/load/events.h \
	client/trackctl/load/histogram.c client/trackctl/load/histogram.h \
	client/trackctl/load/latency_plot.c client/trackctl/load/latency_plot.h \
	client/trackctl/load/made_up_events.c client/trackctl/load/made_up_events.h \
	client/trackctl/load/options.c client/trackctl/load/options.h \
	client/trackctl/load/repeats.c client/trackctl/load/repeats.h \
	client/trackctl/load/search.h \
	client/trackctl/load/summary.c client/trackctl/load/summary.h \
	client/trackctl/load/tally.c client/trackctl/load/tally.h \
	client/trackctl/load/workload.c client/trackctl/load/workload.h \
	client/trackctl/main.c \
	client/trackctl/planning/detector_models.c client/trackctl/planning/detector_models.h \
	client/trackctl/planning/pixel_model.c client/trackctl/planning/pixel_model.h \
	client/trackctl/planning/planned_model.c client/trackctl/planning/planned_model.h \
	client/trackctl/planning/survey_report.c client/trackctl/planning/survey_report.h \
	client/trackctl/plot/gnuplot.c client/trackctl/plot/gnuplot.h \
	client/trackctl/plot/picture_clusters.c \
	client/trackctl/plot/picture_efficiency.c \
	client/trackctl/plot/picture_points.c \
	client/trackctl/plot/picture_event.c \
	client/trackctl/plot/pictures.h \
	client/trackctl/run/destination.c client/trackctl/run/destination.h \
	client/trackctl/run/file_answer.c client/trackctl/run/file_answer.h \
	client/trackctl/simulation/simulated_detector.c client/trackctl/simulation/simulated_detector.h \
	client/trackctl/simulation/simulated_files.c client/trackctl/simulation/simulated_files.h
trackctl_CPPFLAGS = $(AM_CPPFLAGS) $(XXHASH_CFLAGS)
trackctl_LDADD = libtrackd.la $(TEXT_LIBS) libanalysis.la libengine.la libproto.la libcommon.la $(XXHASH_LIBS)

# A library, so that its one C++ file does not change how programs are linked.
noinst_LTLIBRARIES += libtext.la
libtext_la_SOURCES = client/trackctl/formats/digits.cc client/trackctl/formats/digits.h client/trackctl/formats/csv.c client/trackctl/formats/csv.h
libtext_la_CXXFLAGS = -std=gnu++17 -fno-exceptions $(WARNINGS)
TEXT_LIBS = libtext.la -lstdc++
