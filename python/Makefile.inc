EXTRA_DIST += $(wildcard $(srcdir)/python/trackd/training/*.py $(srcdir)/python/trackd/training/*/*.py)
