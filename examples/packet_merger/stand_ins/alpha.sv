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

  assign cpu_taken = !full && cpu_valid;
  assign dma_taken = !full && dma_valid && !cpu_valid;
  assign out_valid = !empty;

  sync_fifo #(.WIDTH($bits(packet_t)), .DEPTH(4)) queue (
      .clk, .rst_n, .full, .empty,
      .push(cpu_taken || dma_taken), .data_in(cpu_valid ? cpu_packet : dma_packet),
      .pop(out_ready), .data_out(out_packet)
  );
endmodule
