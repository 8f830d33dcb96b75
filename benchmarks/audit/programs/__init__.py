"""Random SystemVerilog programs that are legal and free of races."""
