module packet_merger
  import packet_pkg::*;
(
    input  logic    clk, rst_n,
    input  logic    cpu_valid, dma_valid, out_ready,
    input  packet_t cpu_packet, dma_packet,
    output logic    cpu_taken, dma_taken, out_valid,
    output packet_t out_packet
);
  logic full, empty;
  wire from_dma = ~cpu_valid;
  wire push = (cpu_valid | dma_valid) & ~full;

  assign cpu_taken = push & ~from_dma;
  assign dma_taken = push & from_dma;
  assign out_valid = ~empty;

  sync_fifo #(8, 4) u_fifo (
      .clk, .rst_n, .full, .empty, .push,
      .data_in(from_dma ? dma_packet : cpu_packet), .pop(out_ready & ~empty), .data_out(out_packet)
  );
endmodule
