EXTRA_DIST += docs/importing.md \
	training/pyproject.toml \
	training/trackd_model/__init__.py \
	training/trackd_model/__main__.py \
	training/trackd_model/acorn/__init__.py \
	training/trackd_model/acorn/attention.py \
	training/trackd_model/acorn/classes.py \
	training/trackd_model/acorn/hyper_parameters.py \
	training/trackd_model/acorn/mlp.py \
	training/trackd_model/acorn/state.py \
	training/trackd_model/checkpoint.py \
	training/trackd_model/cli.py \
	training/trackd_model/errors.py \
	training/trackd_model/fatras.py \
	training/trackd_model/train/__init__.py \
	training/trackd_model/train/edges.py \
	training/trackd_model/train/features.py \
	training/trackd_model/train/graphs.py \
	training/trackd_model/train/loop.py \
	training/trackd_model/train/module.py \
	training/trackd_model/train_cli.py \
	training/trackd_model/gnn_folder.py \
	training/trackd_model/graph_cli.py \
	training/trackd_model/acorn/embedding.py \
	training/trackd_model/train/embedding.py \
	training/trackd_model/folder_reader.py \
	training/trackd_model/folder.py \
	training/trackd_model/network.py
