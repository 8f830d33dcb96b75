// Masks the requesters that have had their turn.
module arbiter (
    input  logic       clk,
    input  logic       rst,
    input  logic [3:0] req,
    output logic [3:0] grant
);
  logic [3:0] mask, waiting;

  assign waiting = (req & mask) != 0 ? req & mask : req;
  assign grant   = waiting & -waiting;

  always_ff @(posedge clk) begin
    if (rst) mask <= 4'b1111;
    else if (req != 0) mask <= ~(grant | (grant - 4'd1));
  end
endmodule
