bin_PROGRAMS += trackctl
dist_man_MANS += client/trackctl/trackctl.1
trackctl_SOURCES = \
	client/trackctl/backend.c client/trackctl/backend.h \
	client/trackctl/calorimeter_files.c client/trackctl/calorimeter_files.h \
	client/trackctl/cli.c client/trackctl/cli.h \
	client/trackctl/destination.c client/trackctl/destination.h \
	client/trackctl/detector.c \
	client/trackctl/detector_models.c client/trackctl/detector_models.h \
	client/trackctl/eval.c \
	client/trackctl/event_files.c client/trackctl/event_files.h \
	client/trackctl/event_text.c client/trackctl/event_text.h \
	client/trackctl/file_answer.c client/trackctl/file_answer.h \
	client/trackctl/folder.c client/trackctl/folder.h \
	client/trackctl/found.c client/trackctl/found.h \
	client/trackctl/gate.c client/trackctl/gate.h \
	client/trackctl/gnuplot.c client/trackctl/gnuplot.h \
	client/trackctl/graph.c \
	client/trackctl/graph_file.c client/trackctl/graph_file.h \
	client/trackctl/jobs.c client/trackctl/jobs.h \
	client/trackctl/json_file.c client/trackctl/json_file.h \
	client/trackctl/learn_map.c \
	client/trackctl/made_hits.c client/trackctl/made_hits.h \
	client/trackctl/main.c \
	client/trackctl/output.c client/trackctl/output.h \
	client/trackctl/pbtxt.c \
	client/trackctl/picture_clusters.c \
	client/trackctl/picture_efficiency.c \
	client/trackctl/picture_event.c \
	client/trackctl/pictures.h \
	client/trackctl/plan.c \
	client/trackctl/planned_model.c client/trackctl/planned_model.h \
	client/trackctl/plot.c \
	client/trackctl/remote.c client/trackctl/remote.h \
	client/trackctl/request.c client/trackctl/request.h \
	client/trackctl/results.c client/trackctl/results.h \
	client/trackctl/run.c \
	client/trackctl/simulate.c \
	client/trackctl/status.c \
	client/trackctl/suffixes.c client/trackctl/suffixes.h \
	client/trackctl/terminal.c client/trackctl/terminal.h \
	client/trackctl/track_columns.c client/trackctl/track_columns.h \
	client/trackctl/track_file.c client/trackctl/track_file.h \
	client/trackctl/load/command.c \
	client/trackctl/load/drive.c client/trackctl/load/drive.h \
	client/trackctl/load/histogram.c client/trackctl/load/histogram.h \
	client/trackctl/load/options.c client/trackctl/load/options.h \
	client/trackctl/load/search.h \
	client/trackctl/load/table.c client/trackctl/load/table.h \
	client/trackctl/load/tally.c client/trackctl/load/tally.h \
	client/trackctl/load/workload.c client/trackctl/load/workload.h
trackctl_CPPFLAGS = $(AM_CPPFLAGS) $(ZLIB_CFLAGS) $(XXHASH_CFLAGS)
trackctl_LDADD = libtrackd.la $(TEXT_LIBS) libengine.la libproto.la libcommon.la $(ZLIB_LIBS) $(XXHASH_LIBS)

# A library, so that its one C++ file does not change how programs are linked.
noinst_LTLIBRARIES += libtext.la
libtext_la_SOURCES = client/trackctl/digits.cc client/trackctl/digits.h client/trackctl/text.c client/trackctl/text.h
libtext_la_CXXFLAGS = -std=gnu++17 -fno-exceptions $(WARNINGS)
TEXT_LIBS = libtext.la -ldeflate -lstdc++
