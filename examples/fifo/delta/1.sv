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
  logic [7:0] slots[4];
  logic [1:0] head, tail;
  logic [2:0] count;

  wire reading = pop && !empty;
  wire writing = push && (!full || pop);

  assign full  = count == 3'd4;
  assign empty = count == 3'd0;
  assign dout  = empty ? 8'd0 : slots[head];

  always_ff @(posedge clk) begin
    if (rst) begin
      head  <= 2'd0;
      tail  <= 2'd0;
      count <= 3'd0;
    end else begin
      if (writing) slots[tail] <= din;
      head  <= head + 2'(reading);
      tail  <= tail + 2'(writing);
      count <= count + 3'(writing) - 3'(reading);
    end
  end
endmodule
