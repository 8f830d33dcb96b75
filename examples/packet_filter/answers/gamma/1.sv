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
  // Only two kinds are stored, so one bit tells them apart.
  logic is_write, full, empty;
  logic [5:0] payload;
  wire keep = in_packet.kind == READ || in_packet.kind == WRITE;

  sync_fifo #(.WIDTH(7), .DEPTH(4)) fifo (
      .clk, .rst_n, .full, .empty,
      .push(in_valid & keep), .data_in({in_packet.kind == WRITE, in_packet.payload}),
      .pop(out_ready), .data_out({is_write, payload})
  );

  assign in_ready = !full;
  assign out_valid = !empty;
  assign out_packet = empty ? '0 : {is_write ? WRITE : READ, payload};
endmodule
