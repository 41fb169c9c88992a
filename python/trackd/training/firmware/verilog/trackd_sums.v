// Adds weight * state to a node's sums, for one edge in each cycle. The sums are exact, so their order is free.
// An edge is in the RAM three cycles after it is given.
`timescale 1ns / 1ps
`include "trackd_design.vh"

module trackd_sums (
    input clk,
    input reset,
    input add,
    input [15:0] node,
    input signed [`TRACKD_WORD_BITS-1:0] weight,
    input [`TRACKD_STATE_BITS-1:0] state,
    input clear,
    input [`TRACKD_NODE_ROW_BITS-1:0] clear_row,
    input read,
    input [`TRACKD_NODE_ROW_BITS-1:0] read_row,
    output [`TRACKD_LANES*`TRACKD_SUMS_BITS-1:0] sums  // of the nodes in `read_row`, a cycle later
);
    localparam W = `TRACKD_WORD_BITS, SUM = `TRACKD_SUM_BITS, ROW_BITS = `TRACKD_NODE_ROW_BITS;
    localparam signed [2*W-1:0] HALF = (1 << `TRACKD_FRACTION_BITS) >> 1;

    reg multiplied, adding, follows;
    reg [15:0] multiplied_node, adding_node;
    wire [ROW_BITS-1:0] next_row = multiplied_node[`TRACKD_LANE_BITS+:ROW_BITS];
    wire [ROW_BITS-1:0] adding_row = adding_node[`TRACKD_LANE_BITS+:ROW_BITS];
    wire [`TRACKD_LANES*`TRACKD_SUMS_BITS-1:0] totals;
    reg [`TRACKD_LANES*`TRACKD_SUMS_BITS-1:0] last_totals;
    // The RAM was read before the edge just ahead wrote to it, so two edges of one row go round it.
    wire [`TRACKD_LANES*`TRACKD_SUMS_BITS-1:0] so_far = follows ? last_totals : sums;

    always @(posedge clk) begin
        {multiplied, adding} <= reset ? 2'b0 : {add, multiplied};
        {multiplied_node, adding_node} <= {node, multiplied_node};
        follows <= adding && next_row == adding_row;
        last_totals <= totals;
    end

    genvar column, slot;
    generate
        for (column = 0; column < `TRACKD_STATE_WORDS; column = column + 1) begin : columns
            reg signed [2*W-1:0] product;
            wire signed [2*W-1:0] rounded = (product + HALF) >>> `TRACKD_FRACTION_BITS;
            wire fits = &rounded[2*W-1:W-1] || ~|rounded[2*W-1:W-1];
            reg [W-1:0] message;
            always @(posedge clk) begin
                product <= weight * $signed(state[column*W+:W]);
                message <= fits ? rounded[W-1:0] : {rounded[2*W-1], {W - 1{!rounded[2*W-1]}}};
            end
            for (slot = 0; slot < `TRACKD_LANES; slot = slot + 1) begin : slots
                localparam AT = slot * `TRACKD_SUMS_BITS + column * SUM;
                wire [SUM-1:0] own = adding_node % `TRACKD_LANES == slot ? {{SUM - W{message[W-1]}}, message} : 0;
                assign totals[AT+:SUM] = so_far[AT+:SUM] + own;
            end
        end
    endgenerate

    trackd_ram #(`TRACKD_LANES * `TRACKD_SUMS_BITS, ROW_BITS) ram (
        .clk(clk), .write(adding || clear), .write_row(clear ? clear_row : adding_row), .write_data(clear ? 0 : totals),
        .read_row(read ? read_row : next_row), .read_data(sums)
    );
endmodule
