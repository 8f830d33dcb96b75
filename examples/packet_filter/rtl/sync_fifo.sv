module sync_fifo #(
    parameter int WIDTH = 8,
    parameter int DEPTH = 4  // a power of two
) (
    input  logic             clk,
    input  logic             rst_n,
    input  logic             push,     // ignored while full
    input  logic [WIDTH-1:0] data_in,
    input  logic             pop,      // ignored while empty
    output logic [WIDTH-1:0] data_out, // the oldest word, or 0 while empty
    output logic             full,
    output logic             empty
);
  localparam int BITS = $clog2(DEPTH);

  logic [WIDTH-1:0] words[DEPTH];
  logic [BITS:0] head, tail;

  assign empty = head == tail;
  assign full = head == {~tail[BITS], tail[BITS-1:0]};
  assign data_out = empty ? '0 : words[head[BITS-1:0]];

  always_ff @(posedge clk) if (push && !full) words[tail[BITS-1:0]] <= data_in;

  always_ff @(posedge clk or negedge rst_n)
    if (!rst_n) begin
      head <= '0;
      tail <= '0;
    end else begin
      if (push && !full) tail <= tail + 1'b1;
      if (pop && !empty) head <= head + 1'b1;
    end
endmodule
