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
  logic [7:0] buffer[4];
  logic [1:0] first, free;
  logic wrote_last;

  assign full  = first == free && wrote_last;
  assign empty = first == free && !wrote_last;
  assign dout  = empty ? 8'h00 : buffer[first];

  always_ff @(posedge clk) begin
    if (rst) begin
      first <= 0;
      free <= 0;
      wrote_last <= 0;
    end else begin
      if (push && !full) begin
        buffer[free] <= din;
        free <= free + 1;
        wrote_last <= 1;
      end
      if (pop && !empty) begin
        first <= first + 1;
        wrote_last <= 0;
      end
    end
  end
endmodule
