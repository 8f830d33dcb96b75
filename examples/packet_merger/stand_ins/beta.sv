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
  packet_t chosen;

  always_comb begin
    {cpu_taken, dma_taken, chosen} = '0;
    if (!full)
      if (cpu_valid) {cpu_taken, chosen} = {1'b1, cpu_packet};
      else if (dma_valid) {dma_taken, chosen} = {1'b1, dma_packet};
  end

  sync_fifo #(.WIDTH(8)) fifo (
      .clk, .rst_n, .full, .empty,
      .push(cpu_valid | dma_valid), .data_in(chosen), .pop(out_valid & out_ready), .data_out(out_packet)
  );
  assign out_valid = ~empty;
endmodule
