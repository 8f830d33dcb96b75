// Lets a borrow run up from a one-hot priority.
module arbiter (
    input  logic       clk,
    input  logic       rst,
    input  logic [3:0] req,
    output logic [3:0] grant
);
  logic [3:0] base;
  logic [7:0] twice, found;

  assign twice = {req, req};
  assign found = twice & ~(twice - {4'b0000, base});
  assign grant = found[3:0] | found[7:4];

  always_ff @(posedge clk) begin
    if (rst) base <= 4'b0001;
    else if (|grant) base <= {grant[2:0], grant[3]};
  end
endmodule
