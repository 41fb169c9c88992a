echomodeldir = $(pkgdatadir)/models/echo
dist_echomodel_DATA = deploy/models/echo/model.json
