// Counts the nodes or the edges of one event as they arrive. It takes those past MOST too, but stores none of them.
`timescale 1ns / 1ps

module trackd_intake #(
    parameter LANE_BITS = 0,
    parameter ROW_BITS = 1,
    parameter [15:0] MOST = 1
) (
    input clk,
    input restart,
    input valid,
    output ready,
    input last,
    input [LANE_BITS:0] used,
    output store,  // this beat belongs in `row`
    output [ROW_BITS-1:0] row,
    output reg [15:0] count,
    output reg complete,
    output reg overflow
);
    wire [15:0] items = last && !used[LANE_BITS] ? {{15 - LANE_BITS{1'b0}}, used} : 16'd1 << LANE_BITS;
    wire fits = count + items <= MOST;

    assign ready = !complete && !restart;
    assign store = valid && ready && fits && items != 0;
    assign row = count[LANE_BITS+:ROW_BITS];

    always @(posedge clk)
        if (restart) {count, complete, overflow} <= 0;
        else if (valid && ready) begin
            if (fits) count <= count + items;
            else overflow <= 1;
            complete <= last;
        end
endmodule
