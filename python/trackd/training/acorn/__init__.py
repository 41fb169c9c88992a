"""Networks trained by acorn, the ATLAS GNN4ITk framework."""
