// Orders an event's passes: load, then (edges, nodes) for each step, then the edges once more for their scores.
// A pass starts a row in each cycle, and then waits for its pipeline to empty.
`timescale 1ns / 1ps
`include "trackd_design.vh"

module trackd_sequencer (
    input clk,
    input reset,
    input loaded,
    input refused,
    input [15:0] node_count,
    input [15:0] edge_count,
    output reg [7:0] step,
    output reg [15:0] row,
    output on_nodes,  // whether the pass is over nodes
    output [`TRACKD_LANES-1:0] start_edges,  // the lanes that have an edge in `row`
    output start_nodes,
    output done
);
    localparam [2:0] LOAD = 0, ENCODE = 1, EDGES = 2, NODES = 3, DONE = 4;
    localparam [15:0] LANES = `TRACKD_LANES;
    // The cycles that follow a pass's last row. Beside the network: two reads and two for the sums; a read and a sum.
    localparam [15:0] EDGE_TAIL = `TRACKD_EDGE_CYCLES + 4, NODE_TAIL = `TRACKD_NODE_CYCLES + 2;

    reg [2:0] phase;
    reg [15:0] cycles_left;
    wire [15:0] edge_rows = (edge_count + LANES - 1) / LANES, node_rows = (node_count + LANES - 1) / LANES;

    wire on_edges = phase == EDGES;
    assign on_nodes = phase == NODES;
    assign start_nodes = on_nodes && row < node_rows;
    assign done = phase == DONE;
    genvar lane;
    generate
        for (lane = 0; lane < LANES; lane = lane + 1) begin : lanes
            assign start_edges[lane] = on_edges && row * LANES + lane < edge_count;
        end
    endgenerate

    always @(posedge clk) begin
        row <= row + 1;
        cycles_left <= cycles_left - 1;
        if (reset || done) {phase, step} <= {LOAD, 8'd0};
        else if (phase == LOAD) begin
            if (loaded) phase <= ENCODE;
            cycles_left <= `TRACKD_INPUT_CYCLES;
        end else if (cycles_left == 1) begin
            row <= 0;
            if (refused || (on_edges && step == `TRACKD_STEPS)) phase <= DONE;
            else if (on_edges) {phase, cycles_left} <= {NODES, node_rows + NODE_TAIL};
            else {phase, cycles_left} <= {EDGES, edge_rows + EDGE_TAIL};
            if (on_nodes) step <= step + 1;
        end
    end
endmodule
