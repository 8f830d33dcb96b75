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
  logic [7:0] data[4];
  logic [1:0] oldest;
  logic [2:0] level;

  wire put = push && (level < 4 || pop);
  wire get = pop && level > 0;
  wire [1:0] vacant = oldest + level[1:0];

  assign full  = level[2];
  assign empty = level == 0;
  assign dout  = empty ? 8'd0 : data[oldest];

  always_ff @(posedge clk) begin
    if (put) data[vacant] <= din;
    if (get) oldest <= oldest + 1;
    if (put != get) level <= put ? level + 1 : level - 1;
    if (rst) begin
      oldest <= 0;
      level  <= 0;
    end
  end
endmodule
