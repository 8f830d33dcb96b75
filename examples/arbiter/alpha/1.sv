// Searches from a pointer, with a loop.
module arbiter (
    input  logic       clk,
    input  logic       rst,
    input  logic [3:0] req,
    output logic [3:0] grant
);
  logic [1:0] start, winner;

  always_comb begin
    winner = start;
    for (int i = 3; i >= 0; i--) begin
      if (req[2'(start + i)]) winner = 2'(start + i);
    end
  end

  assign grant = |req ? 4'b0001 << winner : 4'b0000;

  always_ff @(posedge clk) begin
    if (rst) start <= 2'd0;
    else if (|req) start <= winner + 2'd1;
  end
endmodule
