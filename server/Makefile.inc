SERVER_CPPFLAGS = $(AM_CPPFLAGS) $(MHD_CFLAGS) $(NGHTTP2_CFLAGS) $(GNUTLS_CFLAGS) $(PROTOBUF_C_CFLAGS) $(XXHASH_CFLAGS)
SERVER_LIBS = libserver.la libproto.la libengine.la libcommon.la

noinst_LTLIBRARIES += libserver.la
libserver_la_SOURCES = \
	server/json.c server/json.h \
	server/networks.c server/networks.h \
	server/options.c server/options.h \
	server/ticker.c server/ticker.h \
	server/timeouts.c server/timeouts.h \
	server/http/adapter.h \
	server/http/call.c server/http/call.h \
	server/http/certificate.c server/http/certificate.h \
	server/http/connections.c server/http/connections.h \
	server/http/diversion.c server/http/diversion.h \
	server/http/exchange.c server/http/exchange.h \
	server/http/extensions.c server/http/extensions.h \
	server/http/headers.c server/http/headers.h \
	server/http/json_tensor.c server/http/json_tensor.h \
	server/http/pieces.c server/http/pieces.h \
	server/http/prometheus.c server/http/prometheus.h \
	server/http/protobuf_adapter.c server/http/protobuf_adapter.h \
	server/http/reflection.c server/http/reflection.h \
	server/http/request_log.c server/http/request_log.h \
	server/http/response.c server/http/response.h \
	server/http/rest_adapter.c server/http/rest_adapter.h \
	server/http/security.c server/http/security.h \
	server/http/tokens.c server/http/tokens.h \
	server/http/upload.c server/http/upload.h \
	server/runtime/audit.c server/runtime/audit.h \
	server/runtime/catalog.c server/runtime/catalog.h \
	server/runtime/fleet.c server/runtime/fleet.h \
	server/runtime/model_folders.c server/runtime/model_folders.h \
	server/runtime/repository.c server/runtime/repository.h \
	server/runtime/workers.c server/runtime/workers.h \
	server/schedule/admission.c server/schedule/admission.h \
	server/schedule/batches.c server/schedule/batches.h \
	server/schedule/executor.c server/schedule/executor.h \
	server/schedule/identity.c server/schedule/identity.h \
	server/schedule/job.h \
	server/schedule/outcomes.c server/schedule/outcomes.h \
	server/schedule/pace.c server/schedule/pace.h \
	server/schedule/queue.c server/schedule/queue.h \
	server/schedule/reruns.c server/schedule/reruns.h \
	server/schedule/schedule.c server/schedule/schedule.h \
	server/schedule/state.c server/schedule/state.h \
	server/schedule/suspects.c server/schedule/suspects.h \
	server/schedule/waitlist.c server/schedule/waitlist.h \
	server/telemetry/log.c server/telemetry/log.h \
	server/telemetry/metrics.c server/telemetry/metrics.h \
	server/telemetry/nvml.c server/telemetry/nvml.h \
	server/transport/address.c server/transport/address.h \
	server/transport/front.c server/transport/front.h \
	server/transport/greeting.c server/transport/greeting.h \
	server/transport/http1.c server/transport/http1.h \
	server/transport/http1_response.c server/transport/http1_response.h \
	server/transport/listener.c server/transport/listener.h \
	server/transport/thread_policy.c server/transport/thread_policy.h \
	server/transport/http2/conduit.c server/transport/http2/conduit.h \
	server/transport/http2/fields.c server/transport/http2/fields.h \
	server/transport/http2/loops.c server/transport/http2/loops.h \
	server/transport/http2/mailbox.c server/transport/http2/mailbox.h \
	server/transport/http2/message.c server/transport/http2/message.h \
	server/transport/http2/session.c server/transport/http2/session.h \
	server/transport/http2/stream.c server/transport/http2/stream.h
nodist_libserver_la_SOURCES = $(generated_for_server)
libserver_la_CPPFLAGS = $(SERVER_CPPFLAGS)
libserver_la_LIBADD = $(MHD_LIBS) $(NGHTTP2_LIBS) $(GNUTLS_LIBS)

bin_PROGRAMS += trackd
trackd_SOURCES = server/main.c
trackd_CPPFLAGS = $(SERVER_CPPFLAGS) $(SYSTEMD_CFLAGS)
trackd_LDADD = $(SERVER_LIBS) $(SYSTEMD_LIBS)
dist_man_MANS += server/trackd.1
