module packet_filter
  import packet_pkg::*;
(
    input  logic    clk,
    input  logic    rst_n,
    input  logic    in_valid,
    input  packet_t in_packet,
    output logic    in_ready,
    output logic    out_valid,
    output packet_t out_packet,
    input  logic    out_ready
);
  logic full, empty;
  wire accept = in_valid && !full && in_packet.kind != IDLE;

  sync_fifo #(.WIDTH($bits(packet_t)), .DEPTH(4)) fifo (
      .clk, .rst_n, .full, .empty,
      .push(accept), .data_in(in_packet),
      .pop(out_ready && !empty), .data_out(out_packet)
  );

  assign in_ready  = !full;
  assign out_valid = !empty;
endmodule
