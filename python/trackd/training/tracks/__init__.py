"""Makes a whole gnn_tracks model for a detector: plans its graph, trains its network, and sets its walk."""
