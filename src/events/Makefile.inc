libengine_la_SOURCES += \
	src/events/acts_truth.c src/events/acts_truth.h \
	src/events/calorimeter.c src/events/calorimeter.h \
	src/events/cells.c src/events/cells.h \
	src/events/digitise.c \
	src/events/helix.c src/events/helix.h \
	src/events/ids.c src/events/ids.h \
	src/events/labelled.c src/events/labelled.h \
	src/events/module_layout.c \
	src/events/modules.c src/events/modules.h \
	src/events/number.c src/events/number.h \
	src/events/random.h \
	src/events/read.c src/events/read.h \
	src/events/score.c src/events/score.h \
	src/events/segments.c src/events/segments.h \
	src/events/sensors.c \
	src/events/showers.c \
	src/events/simulate.c src/events/simulate.h \
	src/events/simulator.h \
	src/events/smeared_tracks.c src/events/smeared_tracks.h \
	src/events/table.c src/events/table.h \
	src/events/track_score.c src/events/track_score.h \
	src/events/transport.c \
	src/events/vertex_score.c src/events/vertex_score.h
libengine_la_LIBADD += -lcsv
