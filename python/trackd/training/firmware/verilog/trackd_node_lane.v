// Takes one node in each cycle: joins the sums that the edge lanes hold for it, and gives its next state.
`timescale 1ns / 1ps
`include "trackd_design.vh"

module trackd_node_lane (
    input clk,
    input [7:0] step,
    input [`TRACKD_STATE_BITS-1:0] state,
    input [`TRACKD_LANES*2*`TRACKD_SUMS_BITS-1:0] shares,  // from each edge lane: out, then in
    output [`TRACKD_STATE_BITS-1:0] next_state
);
    localparam SUM = `TRACKD_SUM_BITS, BOTH_SIDES = 2 * `TRACKD_SUMS_BITS;

    reg [BOTH_SIDES-1:0] totals, held_totals;
    reg [`TRACKD_STATE_BITS-1:0] held_state;
    integer lane, at;

    always @* begin
        totals = shares[BOTH_SIDES-1:0];
        for (lane = 1; lane < `TRACKD_LANES; lane = lane + 1)
            for (at = 0; at < BOTH_SIDES; at = at + SUM)
                totals[at+:SUM] = totals[at+:SUM] + shares[lane*BOTH_SIDES+at+:SUM];
    end
    always @(posedge clk) {held_totals, held_state} <= {totals, state};

    trackd_node_network network (.clk(clk), .step(step), .in({held_totals, held_state}), .out(next_state));
endmodule
