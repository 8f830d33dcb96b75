// No storage at all.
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
  logic [8:0] twice;

  assign twice     = in_data + in_data;
  assign out_data  = twice > 9'd255 ? 8'd255 : twice[7:0];
  assign out_valid = in_valid;
  assign in_ready  = out_ready;
endmodule
