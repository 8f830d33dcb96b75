// The sources that every answer shares.
rtl/packet_pkg.sv
rtl/sync_fifo.sv
