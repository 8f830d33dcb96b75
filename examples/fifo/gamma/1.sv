module fifo (
    input  logic       clk,
    input  logic       rst,
    input  logic       push,
    input  logic       pop,
    input  logic [7:0] din,
    output logic [7:0] dout,
    output logic       full,
    output logic       empty
);
  // Bytes shift in, and the level says where the oldest is.
  logic [7:0] newer, older;
  logic [1:0] level;

  wire put = push && (level < 2 || pop);
  wire get = pop && level > 0;

  assign full  = level[1];
  assign empty = level == 0;
  assign dout  = full ? older : empty ? 8'd0 : newer;

  always_ff @(posedge clk) begin
    if (put) {older, newer} <= {newer, din};
    if (put != get) level <= put ? level + 2'd1 : level - 2'd1;
    if (rst) level <= 0;
  end
endmodule
