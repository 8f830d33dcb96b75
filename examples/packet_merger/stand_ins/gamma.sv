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
  logic [1:0] grant;

  always_comb
    casez ({full, dma_valid, cpu_valid})
      3'b01?:  grant = 2'b10;
      3'b001:  grant = 2'b01;
      default: grant = 2'b00;
    endcase
  assign {dma_taken, cpu_taken} = grant;
  assign out_valid = !empty;

  sync_fifo #(.WIDTH($bits(packet_t))) buffer (
      .clk, .rst_n, .full, .empty,
      .push(|grant), .data_in(dma_taken ? dma_packet : cpu_packet), .pop(out_ready), .data_out(out_packet)
  );
endmodule
