EXTRA_DIST += training/pyproject.toml \
	$(wildcard $(srcdir)/training/trackd_model/*.py $(srcdir)/training/trackd_model/*/*.py)
