// Takes one edge in each cycle: reads it, reads the states of its ends, weighs it, and adds its two messages.
// A lane has its own share of the edges, and its own copies of the states and the sums, so lanes never wait.
`timescale 1ns / 1ps
`include "trackd_design.vh"

module trackd_edge_lane (
    input clk,
    input reset,
    input [7:0] step,
    input store_edge,
    input [`TRACKD_EDGE_ROW_BITS-1:0] store_edge_row,
    input [`TRACKD_EDGE_BITS-1:0] new_edge,
    input store_states,  // also clears those nodes' sums
    input [`TRACKD_NODE_ROW_BITS-1:0] store_states_row,
    input [`TRACKD_LANES*`TRACKD_STATE_BITS-1:0] new_states,
    input start,
    input [`TRACKD_EDGE_ROW_BITS-1:0] edge_row,
    output weighed,
    output [`TRACKD_WORD_BITS-1:0] weight,
    input read_nodes,  // between passes over the edges; the rest follows `node_row` by a cycle
    input [`TRACKD_NODE_ROW_BITS-1:0] node_row,
    output [`TRACKD_LANES*`TRACKD_STATE_BITS-1:0] states,
    output [2*`TRACKD_LANES*`TRACKD_SUMS_BITS-1:0] sums  // over the edges out of each node, then those into it
);
    localparam STATE = `TRACKD_STATE_BITS, ROW_BITS = `TRACKD_NODE_ROW_BITS, SUMS = `TRACKD_LANES * `TRACKD_SUMS_BITS;

    wire [`TRACKD_EDGE_BITS-1:0] read_edge;
    reg [`TRACKD_EDGE_BITS-1:0] joined_edge;
    wire [2*STATE-1:0] joined_states, weighed_states;  // the source's, then the target's
    wire [31:0] weighed_ends;

    trackd_ram #(`TRACKD_EDGE_BITS, `TRACKD_EDGE_ROW_BITS) edges (
        .clk(clk), .write(store_edge), .write_row(store_edge_row), .write_data(new_edge),
        .read_row(edge_row), .read_data(read_edge)
    );
    always @(posedge clk) joined_edge <= read_edge;

    trackd_edge_network network (.clk(clk), .step(step), .in({joined_edge, joined_states}), .out(weight));
    trackd_delay #(1, 2 + `TRACKD_EDGE_CYCLES) presence (.clk(clk), .reset(reset), .in(start), .out(weighed));
    trackd_delay #(32 + 2 * STATE, `TRACKD_EDGE_CYCLES) beside_network (
        .clk(clk), .reset(1'b0), .in({joined_edge[31:0], joined_states}), .out({weighed_ends, weighed_states})
    );

    genvar side;
    generate
        for (side = 0; side < 2; side = side + 1) begin : sides
            wire [`TRACKD_LANES*STATE-1:0] row;
            trackd_ram #(`TRACKD_LANES * STATE, ROW_BITS) copy (
                .clk(clk), .write(store_states), .write_row(store_states_row), .write_data(new_states),
                .read_row(read_nodes ? node_row : read_edge[16*side+`TRACKD_LANE_BITS+:ROW_BITS]), .read_data(row)
            );
            wire [31:0] slot = {16'b0, joined_edge[16*side+:16]} % `TRACKD_LANES;
            assign joined_states[side*STATE+:STATE] = row[slot*STATE+:STATE];
            trackd_sums messages (
                .clk(clk), .reset(reset), .add(weighed), .node(weighed_ends[16*side+:16]), .weight(weight),
                .state(weighed_states[(1-side)*STATE+:STATE]), .clear(store_states), .clear_row(store_states_row),
                .read(read_nodes), .read_row(node_row), .sums(sums[side*SUMS+:SUMS])
            );
        end
    endgenerate
    assign states = sides[0].row;
endmodule
