// Illegal: grant is a wire, and an always block assigns it.
module arbiter (
    input        clk,
    input        rst,
    input  [3:0] req,
    output [3:0] grant
);
  reg [1:0] last;
  integer i;

  always @* begin
    grant = 0;
    for (i = 4; i > 0; i = i - 1) if (req[(last+i)%4]) grant = 1 << (last + i) % 4;
  end

  always @(posedge clk)
    if (rst) last <= 3;
    else if (grant) last <= {grant[3] | grant[2], grant[3] | grant[1]};
endmodule
