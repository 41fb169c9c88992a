echomodeldir = $(pkgdatadir)/models/echo
dist_echomodel_DATA = deploy/models/echo/model.json
seedsmodeldir = $(pkgdatadir)/models/seeds
dist_seedsmodel_DATA = deploy/models/seeds/model.json
seeds_itkmodeldir = $(pkgdatadir)/models/seeds_itk
dist_seeds_itkmodel_DATA = deploy/models/seeds_itk/model.json

detectorsdir = $(pkgdatadir)/detectors
dist_detectors_DATA = deploy/detectors/itk.json deploy/detectors/odd.json deploy/detectors/trackml.json

dist_pkgdata_DATA = deploy/haproxy.cfg
