package packet_pkg;
  typedef enum logic [1:0] {IDLE, READ, WRITE, ERROR} kind_e;

  typedef struct packed {
    kind_e      kind;
    logic [5:0] payload;
  } packet_t;
endpackage
