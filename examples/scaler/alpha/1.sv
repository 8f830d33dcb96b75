// One register stage.
module scaler (
    input  logic       clk,
    input  logic       rst,
    input  logic       in_valid,
    output logic       in_ready,
    input  logic [7:0] in_data,
    output logic       out_valid,
    input  logic       out_ready,
    output logic [7:0] out_data
);
  assign in_ready = !out_valid || out_ready;

  always_ff @(posedge clk)
    if (rst) out_valid <= 1'b0;
    else if (in_ready) begin
      out_valid <= in_valid;
      out_data  <= in_data[7] ? 8'hff : in_data << 1;
    end
endmodule
