module fifo (
    input  logic       clk,
    input  logic       rst,
    input  logic       push,
    input  logic       pop,
    input  logic [7:0] din,
    output logic [7:0] dout,
    output logic       full,
    output logic       empty
);
  // The oldest byte sits in dout itself, and the other waits behind it.
  logic [7:0] waiting;

  always_ff @(posedge clk) begin
    if (rst) begin
      {dout, waiting, full, empty} <= {16'd0, 1'b0, 1'b1};
    end else if (empty) begin
      if (push) {dout, empty} <= {din, 1'b0};
    end else if (full) begin
      if (pop) {dout, full} <= {waiting, 1'b0};
    end else begin
      case ({push, pop})
        2'b10:   {waiting, full} <= {din, 1'b1};
        2'b01:   {dout, empty} <= {8'd0, 1'b1};
        2'b11:   dout <= din;
        default: ;
      endcase
    end
  end
endmodule
