SERVER_CPPFLAGS = $(AM_CPPFLAGS) $(MHD_CFLAGS) $(PROTOBUF_C_CFLAGS)
SERVER_LIBS = libserver.la libproto.la libengine.la libcommon.la

noinst_LTLIBRARIES += libserver.la
libserver_la_SOURCES = \
	server/address.c server/address.h \
	server/call.c server/call.h \
	server/catalog.c server/catalog.h \
	server/exchange.c server/exchange.h \
	server/http.c server/http.h \
	server/json_tensor.c server/json_tensor.h \
	server/log.c server/log.h \
	server/options.c server/options.h \
	server/protobuf_adapter.c \
	server/queue.c server/queue.h \
	server/rest_adapter.c \
	server/workers.c server/workers.h
libserver_la_CPPFLAGS = $(SERVER_CPPFLAGS)
libserver_la_LIBADD = $(MHD_LIBS)

bin_PROGRAMS += trackd
trackd_SOURCES = server/main.c
trackd_CPPFLAGS = $(SERVER_CPPFLAGS)
trackd_LDADD = $(SERVER_LIBS)
dist_man_MANS += server/trackd.1
EXTRA_DIST += docs/daemon.md docs/protocol.md
