"""RTL to circuits. The only user of pyosys and pyslang, which load in worker processes alone."""
