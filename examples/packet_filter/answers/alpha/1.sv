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

  assign in_ready  = !full;
  assign out_valid = !empty;

  sync_fifo #(.WIDTH($bits(packet_t)), .DEPTH(4)) queue (
      .clk, .rst_n, .full, .empty,
      .push(in_valid && in_packet.kind inside {READ, WRITE}), .data_in(in_packet),
      .pop(out_ready), .data_out(out_packet)
  );
endmodule
