SERVER_CPPFLAGS = $(AM_CPPFLAGS) $(MHD_CFLAGS) $(GNUTLS_CFLAGS) $(PROTOBUF_C_CFLAGS) $(ZLIB_CFLAGS) $(XXHASH_CFLAGS)
SERVER_LIBS = libserver.la libproto.la libengine.la libcommon.la

noinst_LTLIBRARIES += libserver.la
libserver_la_SOURCES = \
	server/address.c server/address.h \
	server/audit.c server/audit.h \
	server/call.c server/call.h \
	server/catalog.c server/catalog.h \
	server/certificate.c server/certificate.h \
	server/connections.c server/connections.h \
	server/exchange.c server/exchange.h \
	server/extensions.c server/extensions.h \
	server/fleet.c server/fleet.h \
	server/headers.c server/headers.h \
	server/http.c server/http.h \
	server/identity.c server/identity.h \
	server/job.h \
	server/json_tensor.c server/json_tensor.h \
	server/line.c server/line.h \
	server/log.c server/log.h \
	server/metrics.c server/metrics.h \
	server/model_folders.c server/model_folders.h \
	server/nvml.c server/nvml.h \
	server/options.c server/options.h \
	server/pace.c server/pace.h \
	server/prometheus.c server/prometheus.h \
	server/protobuf_adapter.c \
	server/queue.c server/queue.h \
	server/repository.c server/repository.h \
	server/request_log.c server/request_log.h \
	server/response.c server/response.h \
	server/rest_adapter.c \
	server/schedule.c server/schedule.h server/schedule_batches.c server/schedule_reruns.c \
	server/security.c server/security.h \
	server/station.c server/station.h \
	server/suspects.c server/suspects.h \
	server/ticker.c server/ticker.h \
	server/tokens.c server/tokens.h \
	server/upload.c server/upload.h \
	server/watch.c server/watch.h \
	server/workers.c server/workers.h
libserver_la_CPPFLAGS = $(SERVER_CPPFLAGS)
libserver_la_LIBADD = $(MHD_LIBS) $(GNUTLS_LIBS) $(ZLIB_LIBS)

bin_PROGRAMS += trackd
trackd_SOURCES = server/main.c
trackd_CPPFLAGS = $(SERVER_CPPFLAGS) $(SYSTEMD_CFLAGS)
trackd_LDADD = $(SERVER_LIBS) $(SYSTEMD_LIBS)
dist_man_MANS += server/trackd.1
