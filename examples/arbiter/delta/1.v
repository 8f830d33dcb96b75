// Rotates the requests, picks the lowest, and rotates back.
module arbiter (clk, rst, req, grant);
  input clk, rst;
  input [3:0] req;
  output [3:0] grant;

  reg  [1:0] last;
  wire [7:0] rotated = {req, req} >> last;
  wire [1:0] offset = rotated[1] ? 2'd1 : rotated[2] ? 2'd2 : rotated[3] ? 2'd3 : 2'd0;
  wire [1:0] winner = last + offset;

  assign grant = req & (4'd1 << winner);

  always @(posedge clk) last <= rst ? 2'd3 : winner;
endmodule
