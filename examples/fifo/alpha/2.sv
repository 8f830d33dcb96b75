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
  // The pointers have a spare bit, which tells full from empty.
  logic [7:0] mem[2];
  logic [1:0] rd, wr;

  assign empty = rd == wr;
  assign full  = rd == (wr ^ 2'b10);
  assign dout  = empty ? '0 : mem[rd[0]];

  always_ff @(posedge clk) begin
    if (push && !full) begin
      mem[wr[0]] <= din;
      wr <= wr + 2'd1;
    end
    if (pop && !empty) rd <= rd + 2'd1;
    if (rst) {rd, wr} <= '0;
  end
endmodule
