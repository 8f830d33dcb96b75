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
  logic [7:0] ram[2];
  logic [1:0] pushed, popped;

  wire [1:0] used = pushed - popped;

  assign full  = used == 2;
  assign empty = used == 0;
  assign dout  = empty ? 8'd0 : ram[popped[0]];

  always_ff @(posedge clk) begin
    if (rst) begin
      pushed <= 0;
      popped <= 0;
    end else begin
      if (pop && !empty) popped <= popped + 2'd1;
      if (push && used < 2) begin
        ram[pushed[0]] <= din;
        pushed <= pushed + 2'd1;
      end
    end
  end
endmodule
