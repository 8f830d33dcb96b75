// Wrong: the pointer moves on by one, not past the winner.
module arbiter (
    input  logic       clk,
    input  logic       rst,
    input  logic [3:0] req,
    output logic [3:0] grant
);
  logic [1:0] start;
  logic [3:0] rotated, first;

  assign rotated = 4'({req, req} >> start);
  assign first   = rotated & -rotated;
  assign grant   = 4'(({first, first} << start) >> 4);

  always_ff @(posedge clk) begin
    if (rst) start <= 2'd0;
    else if (|req) start <= start + 2'd1;
  end
endmodule
