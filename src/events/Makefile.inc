libengine_la_SOURCES += \
	src/events/array.h \
	src/events/helix.c src/events/helix.h \
	src/events/ids.c src/events/ids.h \
	src/events/labelled.c src/events/labelled.h \
	src/events/random.h \
	src/events/score.c src/events/score.h \
	src/events/sensors.c \
	src/events/simulate.c src/events/simulate.h src/events/simulator.h \
	src/events/transport.c
