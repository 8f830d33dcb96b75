// Takes a sample, and takes no other until the result has left.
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
  logic [7:0] sample;

  assign in_ready = !out_valid;
  assign out_data = {sample[6:0], 1'b0} | {8{sample[7]}};

  always_ff @(posedge clk)
    if (rst) out_valid <= 1'b0;
    else if (in_valid && in_ready) begin
      out_valid <= 1'b1;
      sample    <= in_data;
    end else if (out_ready) out_valid <= 1'b0;
endmodule
