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
  logic [7:0] ram[4];
  logic [2:0] pushed, popped;

  wire [2:0] used = pushed - popped;

  assign full  = used == 4;
  assign empty = used == 0;
  assign dout  = empty ? 8'd0 : ram[popped[1:0]];

  always_ff @(posedge clk) begin
    if (rst) begin
      pushed <= 0;
      popped <= 0;
    end else begin
      if (pop && !empty) popped <= popped + 1;
      // A pop makes room in the same cycle.
      if (push && (pop || !full)) begin
        ram[pushed[1:0]] <= din;
        pushed <= pushed + 1;
      end
    end
  end
endmodule
