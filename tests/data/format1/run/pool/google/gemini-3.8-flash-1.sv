

module gate(input a, b, output y);
  assign y = a ? ~b : 1'b1;
endmodule
