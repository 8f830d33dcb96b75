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
  logic wanted, no_room, nothing_waits;

  always_comb
    case (in_packet.kind)
      IDLE, ERROR: wanted = 1'b0;
      default:     wanted = 1'b1;
    endcase

  sync_fifo #(.WIDTH(8)) buffer (
      .clk(clk),
      .rst_n(rst_n),
      .push(in_valid && in_ready && wanted),
      .data_in(in_packet),
      .pop(out_valid && out_ready),
      .data_out(out_packet),
      .full(no_room),
      .empty(nothing_waits)
  );

  assign in_ready  = ~no_room;
  assign out_valid = ~nothing_waits;
endmodule
