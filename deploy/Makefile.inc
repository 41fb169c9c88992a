echomodeldir = $(pkgdatadir)/models/echo
dist_echomodel_DATA = deploy/models/echo/model.json

detectorsdir = $(pkgdatadir)/detectors
dist_detectors_DATA = deploy/detectors/itk.json deploy/detectors/odd.json deploy/detectors/trackml.json
