all_tracksmodeldir = $(pkgdatadir)/models/all_tracks
dist_all_tracksmodel_DATA = deploy/models/all_tracks/model.json deploy/models/all_tracks/plan.json
belle2_triggermodeldir = $(pkgdatadir)/models/belle2_trigger
dist_belle2_triggermodel_DATA = deploy/models/belle2_trigger/model.json
belle2_networkdir = $(belle2_triggermodeldir)/network
dist_belle2_network_DATA = deploy/models/belle2_trigger/network/model.json \
	deploy/models/belle2_trigger/network/weights.safetensors
clue_clustersmodeldir = $(pkgdatadir)/models/clue_clusters
dist_clue_clustersmodel_DATA = deploy/models/clue_clusters/model.json
displaced_tracksmodeldir = $(pkgdatadir)/models/displaced_tracks
dist_displaced_tracksmodel_DATA = deploy/models/displaced_tracks/model.json deploy/models/displaced_tracks/plan.json
echomodeldir = $(pkgdatadir)/models/echo
dist_echomodel_DATA = deploy/models/echo/model.json
edge_scoresmodeldir = $(pkgdatadir)/models/edge_scores
dist_edge_scoresmodel_DATA = deploy/models/edge_scores/model.json deploy/models/edge_scores/weights.safetensors
ftf_tracksmodeldir = $(pkgdatadir)/models/ftf_tracks
dist_ftf_tracksmodel_DATA = deploy/models/ftf_tracks/model.json
ftf_tracks_itkmodeldir = $(pkgdatadir)/models/ftf_tracks_itk
dist_ftf_tracks_itkmodel_DATA = deploy/models/ftf_tracks_itk/model.json deploy/models/ftf_tracks_itk/plan.json
gnn_tracksmodeldir = $(pkgdatadir)/models/gnn_tracks
dist_gnn_tracksmodel_DATA = deploy/models/gnn_tracks/model.json
gnn_tracks_prunedmodeldir = $(pkgdatadir)/models/gnn_tracks_pruned
dist_gnn_tracks_prunedmodel_DATA = deploy/models/gnn_tracks_pruned/model.json
gnn_tracks_prunednetworkdir = $(gnn_tracks_prunedmodeldir)/network
dist_gnn_tracks_prunednetwork_DATA = deploy/models/gnn_tracks_pruned/network/model.json \
	deploy/models/gnn_tracks_pruned/network/weights.safetensors
pixel_hits_cmsmodeldir = $(pkgdatadir)/models/pixel_hits_cms
dist_pixel_hits_cmsmodel_DATA = deploy/models/pixel_hits_cms/model.json
pixel_tracksmodeldir = $(pkgdatadir)/models/pixel_tracks
dist_pixel_tracksmodel_DATA = deploy/models/pixel_tracks/model.json
pixel_tracks_cmsmodeldir = $(pkgdatadir)/models/pixel_tracks_cms
dist_pixel_tracks_cmsmodel_DATA = deploy/models/pixel_tracks_cms/model.json
seedsmodeldir = $(pkgdatadir)/models/seeds
dist_seedsmodel_DATA = deploy/models/seeds/model.json
seeds_atlasmodeldir = $(pkgdatadir)/models/seeds_atlas
dist_seeds_atlasmodel_DATA = deploy/models/seeds_atlas/model.json
seeds_itkmodeldir = $(pkgdatadir)/models/seeds_itk
dist_seeds_itkmodel_DATA = deploy/models/seeds_itk/model.json deploy/models/seeds_itk/plan.json
verticesmodeldir = $(pkgdatadir)/models/vertices
dist_verticesmodel_DATA = deploy/models/vertices/model.json

detectorsdir = $(pkgdatadir)/detectors
dist_detectors_DATA = deploy/detectors/belle2.json deploy/detectors/cms.json \
	deploy/detectors/itk.json deploy/detectors/odd.json deploy/detectors/trackml.json

calorimetersdir = $(pkgdatadir)/calorimeters
dist_calorimeters_DATA = deploy/calorimeters/atlas.json

# The calorimeter's geometry is 20 MB, so it is generated. defaults/ has it beside links to the other default
# models, laid out as they are installed.
topo_clustersmodeldir = $(pkgdatadir)/models/topo_clusters
topo_folder = defaults/models/topo_clusters
nodist_topo_clustersmodel_DATA = $(topo_folder)/cells.csv $(topo_folder)/neighbours.csv $(topo_folder)/model.json
$(topo_folder)/cells.csv $(topo_folder)/neighbours.csv: $(topo_folder)/model.json
$(topo_folder)/model.json: deploy/calorimeters/atlas.json src/simulation/calorimeter.c client/trackctl/formats/calorimeter_files.c \
		| trackctl$(EXEEXT)
	$(AM_V_GEN)./trackctl simulate --calorimeter $(srcdir)/deploy/calorimeters/atlas.json --geometry --force -o defaults/models

noinst_DATA = defaults/linked
defaults/linked: Makefile
	$(AM_V_GEN)$(MKDIR_P) defaults/models && find defaults -type l -delete && \
		ln -s '$(abs_srcdir)'/deploy/models/* defaults/models && \
		ln -s '$(abs_srcdir)/deploy/detectors' '$(abs_srcdir)/deploy/calorimeters' defaults && touch $@
.PHONY: clean-defaults
clean-local: clean-defaults
clean-defaults:
	rm -rf defaults

dist_pkgdata_DATA = deploy/haproxy.cfg

systemdunitdir = $(prefix)/lib/systemd/system
systemdunit_DATA = trackd.service
CLEANFILES += trackd.service
trackd.service: deploy/systemd/trackd.service.in config.status
	$(AM_V_GEN)sed 's|[@]bindir@|$(bindir)|' $(srcdir)/deploy/systemd/trackd.service.in >$@

slurmdir = $(pkgdatadir)/slurm
dist_slurm_DATA = deploy/slurm/trackd.sbatch
monitoringdir = $(pkgdatadir)/monitoring
dist_monitoring_DATA = deploy/monitoring/alerts.yml deploy/monitoring/dashboard.json deploy/monitoring/prometheus.yml

EXTRA_DIST += \
	.dockerignore deploy/containers/Containerfile.cpu deploy/containers/Containerfile.cuda \
	deploy/kubernetes/autoscaler.yaml deploy/kubernetes/deployment.yaml deploy/kubernetes/disruption-budget.yaml \
	deploy/kubernetes/service.yaml deploy/kustomization.yaml deploy/supersonic/values.yaml \
	deploy/systemd/trackd.service.in
