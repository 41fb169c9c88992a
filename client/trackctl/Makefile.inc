bin_PROGRAMS += trackctl
dist_man_MANS += client/trackctl/trackctl.1
trackctl_SOURCES = \
	client/trackctl/backend.c client/trackctl/backend.h \
	client/trackctl/cli.c client/trackctl/cli.h \
	client/trackctl/destination.c client/trackctl/destination.h \
	client/trackctl/folder.c client/trackctl/folder.h \
	client/trackctl/gate.c client/trackctl/gate.h \
	client/trackctl/jobs.c client/trackctl/jobs.h \
	client/trackctl/main.c \
	client/trackctl/output.c client/trackctl/output.h \
	client/trackctl/remote.c client/trackctl/remote.h \
	client/trackctl/suffixes.c client/trackctl/suffixes.h \
	client/trackctl/terminal.c client/trackctl/terminal.h \
	client/trackctl/commands/detector.c \
	client/trackctl/commands/detector_models.c client/trackctl/commands/detector_models.h \
	client/trackctl/commands/eval.c \
	client/trackctl/commands/graph.c \
	client/trackctl/commands/learn_map.c \
	client/trackctl/commands/pbtxt.c \
	client/trackctl/commands/plan.c \
	client/trackctl/commands/planned_model.c client/trackctl/commands/planned_model.h \
	client/trackctl/commands/plot.c \
	client/trackctl/commands/run.c \
	client/trackctl/commands/simulate.c \
	client/trackctl/commands/status.c \
	client/trackctl/formats/calorimeter_files.c client/trackctl/formats/calorimeter_files.h \
	client/trackctl/formats/event_files.c client/trackctl/formats/event_files.h \
	client/trackctl/formats/event_text.c client/trackctl/formats/event_text.h \
	client/trackctl/formats/file_answer.c client/trackctl/formats/file_answer.h \
	client/trackctl/formats/found.c client/trackctl/formats/found.h \
	client/trackctl/formats/graph_file.c client/trackctl/formats/graph_file.h \
	client/trackctl/formats/json_file.c client/trackctl/formats/json_file.h \
	client/trackctl/formats/made_hits.c client/trackctl/formats/made_hits.h \
	client/trackctl/formats/request.c client/trackctl/formats/request.h \
	client/trackctl/formats/results.c client/trackctl/formats/results.h \
	client/trackctl/formats/track_columns.c client/trackctl/formats/track_columns.h \
	client/trackctl/load/command.c \
	client/trackctl/load/drive.c client/trackctl/load/drive.h \
	client/trackctl/load/histogram.c client/trackctl/load/histogram.h \
	client/trackctl/load/options.c client/trackctl/load/options.h \
	client/trackctl/load/search.h \
	client/trackctl/load/table.c client/trackctl/load/table.h \
	client/trackctl/load/tally.c client/trackctl/load/tally.h \
	client/trackctl/load/workload.c client/trackctl/load/workload.h \
	client/trackctl/plot/gnuplot.c client/trackctl/plot/gnuplot.h \
	client/trackctl/plot/picture_clusters.c \
	client/trackctl/plot/picture_efficiency.c \
	client/trackctl/plot/picture_event.c \
	client/trackctl/plot/pictures.h
trackctl_CPPFLAGS = $(AM_CPPFLAGS) $(ZLIB_CFLAGS) $(XXHASH_CFLAGS)
trackctl_LDADD = libtrackd.la $(TEXT_LIBS) libanalysis.la libengine.la libproto.la libcommon.la $(ZLIB_LIBS) $(XXHASH_LIBS)

# A library, so that its one C++ file does not change how programs are linked.
noinst_LTLIBRARIES += libtext.la
libtext_la_SOURCES = client/trackctl/formats/digits.cc client/trackctl/formats/digits.h client/trackctl/formats/text.c client/trackctl/formats/text.h
libtext_la_CXXFLAGS = -std=gnu++17 -fno-exceptions $(WARNINGS)
TEXT_LIBS = libtext.la -ldeflate -lstdc++
