// The top of the design: a graph's nodes and edges go in, and a score for each edge comes out.
// trackd's docs/reference/firmware.md describes the ports.
`timescale 1ns / 1ps
`include "trackd_design.vh"

module trackd_gnn (
    input clk,
    input reset,

    input node_valid,
    output node_ready,
    input node_last,
    input [`TRACKD_LANE_BITS:0] node_used,
    input [`TRACKD_LANES*`TRACKD_NODE_BITS-1:0] node_data,

    input edge_valid,
    output edge_ready,
    input edge_last,
    input [`TRACKD_LANE_BITS:0] edge_used,
    input [`TRACKD_LANES*`TRACKD_EDGE_BITS-1:0] edge_data,

    output [`TRACKD_LANES-1:0] score_valid,
    output [`TRACKD_LANES*`TRACKD_WORD_BITS-1:0] score_data,
    output done,
    output overflow,
    output bad_edge
);
    localparam LANES = `TRACKD_LANES, STATE = `TRACKD_STATE_BITS, SUMS = `TRACKD_SUMS_BITS;
    localparam NODE_ROW_BITS = `TRACKD_NODE_ROW_BITS, EDGE_ROW_BITS = `TRACKD_EDGE_ROW_BITS;

    wire restart = reset || done;
    wire store_nodes, store_edges, nodes_complete, edges_complete, too_many_nodes, too_many_edges;
    wire [NODE_ROW_BITS-1:0] store_nodes_row;
    wire [EDGE_ROW_BITS-1:0] store_edges_row;
    wire [15:0] node_count, edge_count;
    wire [LANES-1:0] names_absent_node;

    trackd_intake #(`TRACKD_LANE_BITS, NODE_ROW_BITS, `TRACKD_MAX_NODES) nodes (
        .clk(clk), .restart(restart), .valid(node_valid), .ready(node_ready), .last(node_last), .used(node_used),
        .store(store_nodes), .row(store_nodes_row), .count(node_count), .complete(nodes_complete),
        .overflow(too_many_nodes)
    );
    trackd_intake #(`TRACKD_LANE_BITS, EDGE_ROW_BITS, `TRACKD_MAX_EDGES) edges (
        .clk(clk), .restart(restart), .valid(edge_valid), .ready(edge_ready), .last(edge_last), .used(edge_used),
        .store(store_edges), .row(store_edges_row), .count(edge_count), .complete(edges_complete),
        .overflow(too_many_edges)
    );
    assign overflow = too_many_nodes || too_many_edges;
    assign bad_edge = |names_absent_node && !overflow;

    wire [7:0] step;
    // verilator lint_off UNUSED
    wire [15:0] row;  // it counts on past the RAMs' ends, while a pipeline empties
    // verilator lint_on UNUSED
    wire on_nodes, start_nodes;
    wire [LANES-1:0] start_edges;

    trackd_sequencer sequencer (
        .clk(clk), .reset(reset), .loaded(nodes_complete && edges_complete), .refused(overflow || bad_edge),
        .node_count(node_count), .edge_count(edge_count), .step(step), .row(row), .on_nodes(on_nodes),
        .start_edges(start_edges), .start_nodes(start_nodes), .done(done)
    );

    // A row of states comes from the input network while an event loads, and from the node network afterwards.
    wire encoded, updated;
    wire [NODE_ROW_BITS-1:0] encoded_row, updated_row;
    wire [LANES*STATE-1:0] encoded_states, updated_states;

    trackd_delay #(1 + NODE_ROW_BITS, `TRACKD_INPUT_CYCLES) beside_input_network (
        .clk(clk), .reset(reset), .in({store_nodes, store_nodes_row}), .out({encoded, encoded_row})
    );
    trackd_delay #(1 + NODE_ROW_BITS, 2 + `TRACKD_NODE_CYCLES) beside_node_network (
        .clk(clk), .reset(reset), .in({start_nodes, row[NODE_ROW_BITS-1:0]}), .out({updated, updated_row})
    );

    genvar lane, other;
    generate
        for (lane = 0; lane < LANES; lane = lane + 1) begin : edge_lanes
            wire [`TRACKD_EDGE_BITS-1:0] new_edge = edge_data[lane*`TRACKD_EDGE_BITS+:`TRACKD_EDGE_BITS];
            wire [16:0] higher_end = {1'b0, new_edge[15:0] > new_edge[31:16] ? new_edge[15:0] : new_edge[31:16]};
            reg [16:0] nodes_needed;
            always @(posedge clk)
                if (restart) nodes_needed <= 0;
                else if (store_edges && (!edge_last || edge_used > lane) && higher_end >= nodes_needed)
                    nodes_needed <= higher_end + 1;
            assign names_absent_node[lane] = nodes_needed > {1'b0, node_count};

            wire weighed;
            // verilator lint_off UNUSED
            wire [LANES*STATE-1:0] states;  // every lane has them all, and gives one to a node lane
            // verilator lint_on UNUSED
            wire [2*LANES*SUMS-1:0] sums;
            trackd_edge_lane edge_lane (
                .clk(clk), .reset(reset), .step(step),
                .store_edge(store_edges), .store_edge_row(store_edges_row), .new_edge(new_edge),
                .store_states(encoded || updated), .store_states_row(on_nodes ? updated_row : encoded_row),
                .new_states(on_nodes ? updated_states : encoded_states),
                .start(start_edges[lane]), .edge_row(row[EDGE_ROW_BITS-1:0]),
                .weighed(weighed), .weight(score_data[lane*`TRACKD_WORD_BITS+:`TRACKD_WORD_BITS]),
                .read_nodes(on_nodes), .node_row(row[NODE_ROW_BITS-1:0]), .states(states), .sums(sums)
            );
            assign score_valid[lane] = weighed && step == `TRACKD_STEPS;
        end

        for (lane = 0; lane < LANES; lane = lane + 1) begin : node_lanes
            wire [LANES*2*SUMS-1:0] shares;
            for (other = 0; other < LANES; other = other + 1) begin : gather
                assign shares[other*2*SUMS+:2*SUMS] = {
                    edge_lanes[other].sums[(LANES+lane)*SUMS+:SUMS], edge_lanes[other].sums[lane*SUMS+:SUMS]
                };
            end
            trackd_input_network input_network (
                .clk(clk), .step(8'd0), .in(node_data[lane*`TRACKD_NODE_BITS+:`TRACKD_NODE_BITS]),
                .out(encoded_states[lane*STATE+:STATE])
            );
            trackd_node_lane node_lane (
                .clk(clk), .step(step), .state(edge_lanes[lane].states[lane*STATE+:STATE]), .shares(shares),
                .next_state(updated_states[lane*STATE+:STATE])
            );
        end
    endgenerate
endmodule
