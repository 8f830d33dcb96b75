// Spells out the four orders.
module arbiter (
    input  logic       clk,
    input  logic       rst,
    input  logic [3:0] req,
    output logic [3:0] grant
);
  logic [3:0] last;

  always_comb begin
    case (last)
      4'b0001: grant = req[1] ? 4'b0010 : req[2] ? 4'b0100 : req[3] ? 4'b1000 : req & 4'b0001;
      4'b0010: grant = req[2] ? 4'b0100 : req[3] ? 4'b1000 : req[0] ? 4'b0001 : req & 4'b0010;
      4'b0100: grant = req[3] ? 4'b1000 : req[0] ? 4'b0001 : req[1] ? 4'b0010 : req & 4'b0100;
      default: grant = req[0] ? 4'b0001 : req[1] ? 4'b0010 : req[2] ? 4'b0100 : req & 4'b1000;
    endcase
  end

  always_ff @(posedge clk) begin
    if (rst) last <= 4'b1000;
    else if (grant != 0) last <= grant;
  end
endmodule
