# The package's own library: the engine, with its public functions, and the calls of python/native/call.h.
# Without -rpath, libtool would make an archive of a library that is not installed.
noinst_LTLIBRARIES += libtrackd-python.la
libtrackd_python_la_SOURCES = \
	python/native/analysis.c \
	python/native/call.c python/native/call.h \
	python/native/events.c \
	python/native/graph.c \
	python/native/labelled.c python/native/labelled.h \
	python/native/training.c
libtrackd_python_la_LIBADD = libanalysis.la libengine.la libcommon.la
libtrackd_python_la_LDFLAGS = -avoid-version -no-undefined -rpath $(abs_builddir) \
	-Wl,--version-script=$(srcdir)/python/native/exports.map
EXTRA_libtrackd_python_la_DEPENDENCIES = python/native/exports.map

# python/prefix is laid out as an installation, so that the library finds the default models beside itself.
# The package uses it in place if TRACKD_BUILD names this build.
python_libdir = python/prefix$(libdir:$(prefix)%=%)
python_datadir = python/prefix$(pkgdatadir:$(prefix)%=%)
noinst_DATA += python/staged
python/staged: libtrackd-python.la libtrackd.la $(pkglib_LTLIBRARIES) defaults/linked
	$(AM_V_GEN)rm -rf python/prefix && $(MKDIR_P) '$(python_libdir)/$(PACKAGE)' '$(dir $(python_datadir))' && \
		ln -L .libs/libtrackd-python.so .libs/libtrackd.so '$(python_libdir)' && \
		$(if $(pkglib_LTLIBRARIES),ln .libs/cuda.so '$(python_libdir)/$(PACKAGE)' &&) \
		ln -s '$(abs_builddir)/defaults' '$(python_datadir)' && touch $@

# The same without links or debugging symbols, as a wheel holds it. python/build_hook.py builds only this.
.PHONY: wheel-prefix wheel
wheel-prefix: $(BUILT_SOURCES)
	$(MAKE) $(AM_MAKEFLAGS) python/staged $(nodist_topo_clustersmodel_DATA)
	rm -rf python/wheel && $(MKDIR_P) python/wheel && cp -rL python/prefix python/wheel/prefix
	find python/wheel -name linked -delete -o -name '*.so' -exec $(STRIP) --strip-debug {} +

WHEEL_TOOLS = python/wheel-tools
$(WHEEL_TOOLS)/bin/auditwheel:
	python3 -m venv $(WHEEL_TOOLS)
	$(WHEEL_TOOLS)/bin/python -m pip install -q 'hatchling>=1.21' 'auditwheel>=6.2' 'patchelf>=0.14.5'
wheel: wheel-prefix $(WHEEL_TOOLS)/bin/auditwheel
	$(srcdir)/python/make-wheel $(srcdir) $(WHEEL_TOOLS) python/wheel/prefix dist

.PHONY: clean-python
clean-local: clean-python
clean-python:
	rm -rf python/prefix python/staged python/wheel python/wheel-tools dist/trackd-*.whl

EXTRA_DIST += pyproject.toml python/make-wheel python/native/exports.map python/trackd/py.typed \
	$(wildcard $(addprefix $(srcdir)/python/,*.py */*.py */*/*.py */*/*/*.py trackd/training/firmware/verilog/*.*v))
