"""The trackd-model command, which imports, trains and prunes networks and writes them as model folders."""
