bin_PROGRAMS += trackctl
dist_man_MANS += client/trackctl/trackctl.1
trackctl_SOURCES = \
	client/trackctl/backend.c client/trackctl/backend.h \
	client/trackctl/cli.c client/trackctl/cli.h \
	client/trackctl/eval.c \
	client/trackctl/gnuplot.c client/trackctl/gnuplot.h \
	client/trackctl/graph.c client/trackctl/graph_file.c client/trackctl/graph_file.h \
	client/trackctl/main.c \
	client/trackctl/output.c client/trackctl/output.h \
	client/trackctl/request.c client/trackctl/request.h \
	client/trackctl/results.c client/trackctl/results.h \
	client/trackctl/run.c \
	client/trackctl/simulate.c \
	client/trackctl/status.c
trackctl_CPPFLAGS = $(AM_CPPFLAGS) $(ZLIB_CFLAGS)
trackctl_LDADD = libtrackd.la libengine.la libcommon.la
EXTRA_DIST += docs/detectors.md docs/trackctl.md
