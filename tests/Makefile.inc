AM_TESTS_ENVIRONMENT = export TRACKD_SOURCE='$(abs_top_srcdir)' TRACKD_BUILD='$(abs_top_builddir)';
PYTHON_RUN = $(AM_TESTS_ENVIRONMENT) PYTHONPATH=$(srcdir)/tests/e2e $(srcdir)/.venv/bin/python -u
# For a shared object that is never installed. Without -rpath, libtool would make an archive.
TEST_MODULE_LDFLAGS = -module -avoid-version -rpath $(abs_builddir)

# pytest finds its files by name, and so does the tarball.
EXTRA_DIST += $(wildcard $(srcdir)/tests/*.py $(srcdir)/tests/*/*.py) \
	tests/demo.sh tests/requirements.txt tests/requirements-all.txt tests/requirements-lint.txt

include tests/support/Makefile.inc
include tests/emulator/Makefile.inc
include tests/unit/Makefile.inc
include tests/e2e/Makefile.inc
include tests/fuzz/Makefile.inc
include tests/bench/Makefile.inc
include tests/gpu/Makefile.inc

# Builds only what the tests marked "threads" use, and runs $(TESTS).
.PHONY: check-threads
check-threads: all
	$(MAKE) $(AM_MAKEFLAGS) check check_PROGRAMS='$(TESTS)' \
		check_LTLIBRARIES='$(filter cuda_emulator.la,$(check_LTLIBRARIES))'

# The installed programs must find their own models and detectors.
installcheck-local:
	$(srcdir)/tests/demo.sh '$(bindir)'
	rm -rf installcheck
	'$(bindir)/trackctl' simulate --detector odd --pileup 5 -o installcheck/odd
	'$(bindir)/trackctl' simulate --detector itk --pileup 5 -o installcheck/itk
	'$(bindir)/trackctl' run --local seeds_itk installcheck/itk/*-hits.csv -o installcheck/seeds.csv
	test "$$(wc -l <installcheck/seeds.csv)" -gt 1
	echo '{"format": 1, "kind": "seeds", "detector": "odd"}' >installcheck/odd/model.json
	'$(bindir)/trackctl' run --local --models installcheck odd installcheck/odd/*-hits.csv -o installcheck/odd.csv
	test "$$(wc -l <installcheck/odd.csv)" -gt 1
	'$(bindir)/trackctl' simulate --calorimeter atlas -o installcheck/atlas
	'$(bindir)/trackctl' run --local topo_clusters installcheck/atlas/*-energies.csv -o installcheck/clusters.csv
	rm -rf installcheck

# One set of flags suits every C file. The kernels are checked as built for the widest instruction set.
TIDY_FLAGS = -std=gnu11 $(SERVER_CPPFLAGS) $(UNIT_CPPFLAGS) $(CURL_CFLAGS) $(CUDA_CPPFLAGS) \
	-I$(top_srcdir)/client/library -DTD_ISA=baseline -Xclang -analyzer-config -Xclang max-nodes=$(TIDY_STEPS)
# How far the analyser explores each function. Its own default, 225000, takes over seven minutes of an old core.
TIDY_STEPS = 40000
tidied_sources = $(shell cd $(srcdir) && find client common kernels proto python server src tests -name '*.c' ! -name '*.pb-c.c')
if X86_64
tidy/kernels/%: TIDY_FLAGS += $(AVX512_FLAGS) -mavx512bf16
endif

.PHONY: built-sources tidy
built-sources: $(BUILT_SOURCES)
tidy: $(tidied_sources:%=tidy/%)
tidy/%.c: built-sources
	clang-tidy --quiet $(srcdir)/$*.c -- $(TIDY_FLAGS)
