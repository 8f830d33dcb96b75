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
  logic [7:0] slots[2];
  logic [1:0] count;
  logic head, tail;

  wire reading = pop && !empty;
  wire writing = push && !full;

  assign full  = count == 2'd2;
  assign empty = count == 2'd0;
  assign dout  = empty ? 8'd0 : slots[head];

  always_ff @(posedge clk) begin
    if (rst) begin
      head  <= 1'b0;
      tail  <= 1'b0;
      count <= 2'd0;
    end else begin
      if (writing) slots[tail] <= din;
      head  <= head ^ reading;
      tail  <= tail ^ writing;
      count <= count + 2'(writing) - 2'(reading);
    end
  end
endmodule
