// Runs the events of nodes.txt and edges.txt, and fails at the first flag or score that is not as in scores.txt.
// +pauses leaves random gaps in the inputs. +reset_at=CYCLE resets the design then, and starts again.
`timescale 1ns / 1ps
`include "trackd_design.vh"

module bench;
    localparam LANES = `TRACKD_LANES, W = `TRACKD_WORD_BITS;
    localparam PATIENCE = 1 << 24;  // cycles for an event; more than the largest design needs

    reg clk = 0, reset = 1;
    reg [1:0] pause = 0;
    wire node_valid, node_ready, node_last, edge_valid, edge_ready, edge_last, done, overflow, bad_edge;
    wire [`TRACKD_LANE_BITS:0] node_used, edge_used;
    wire [LANES*`TRACKD_NODE_BITS-1:0] node_data;
    wire [LANES*`TRACKD_EDGE_BITS-1:0] edge_data;
    wire [LANES-1:0] score_valid;
    wire [LANES*W-1:0] score_data;

    bench_source #("nodes.txt", `TRACKD_NODE_BITS) nodes (
        clk, reset, pause[0], node_valid, node_ready, node_last, node_used, node_data
    );
    bench_source #("edges.txt", `TRACKD_EDGE_BITS) edges (
        clk, reset, pause[1], edge_valid, edge_ready, edge_last, edge_used, edge_data
    );
    trackd_gnn gnn (.*);

    integer file, found, lane, reset_at, clock = 0;
    integer events, scores, cycles, update_cycles, due, seen;
    reg in_event;
    reg [1:0] flags;
    reg [W-1:0] score;

    initial begin
        file = $fopen("scores.txt", "r");
        if (file == 0) $fatal(1, "FAILED: cannot open scores.txt");
        if (!$value$plusargs("reset_at=%d", reset_at)) reset_at = -1;
        forever #2.5 clk = !clk;
    end

    // verilator lint_off BLKSEQ
    task check_scores;
        for (lane = 0; lane < LANES; lane = lane + 1)
            if (score_valid[lane] !== 0) begin
                if (seen == due) $fatal(1, "FAILED: event %0d has over %0d scores", events, due);
                found = $fscanf(file, "%h", score);
                if (found != 1 || score_data[lane*W+:W] !== score)
                    $fatal(1, "FAILED: event %0d, edge %0d: %h, not %h", events, seen, score_data[lane*W+:W], score);
                seen = seen + 1;
            end
    endtask

    task end_event;
        if ({overflow, bad_edge} !== flags)
            $fatal(1, "FAILED: event %0d has the flags %b, not %b", events, {overflow, bad_edge}, flags);
        if (seen != due) $fatal(1, "FAILED: event %0d has %0d scores, not %0d", events, seen, due);
        $display("event %0d: %0d scores, flags %b, %0d cycles, %0d an update", events, seen, flags, cycles, update_cycles);
        events = events + 1;
        scores = scores + seen;
        in_event = 0;
    endtask

    always @(posedge clk) begin
        clock = clock + 1;
        reset <= clock == reset_at;
        if ($test$plusargs("pauses")) pause <= 2'($random);
        if (reset) begin
            if ($rewind(file) != 0) $fatal(1, "FAILED: cannot rewind scores.txt");
            {events, scores, in_event} = 0;
        end else begin
            if (!in_event) begin
                found = $fscanf(file, "%d %b", due, flags);
                in_event = found == 2;
                {seen, cycles, update_cycles} = 0;
            end
            if (in_event) begin
                cycles = cycles + 1;
                if (cycles > PATIENCE) $fatal(1, "FAILED: event %0d does not end", events);
                if (gnn.step == 0 && (gnn.on_nodes || gnn.sequencer.on_edges)) update_cycles = update_cycles + 1;
                check_scores;
                if (done) end_event;
            end else begin
                if (events == 0 || !$feof(file)) $fatal(1, "FAILED: scores.txt has no event %0d", events);
                $display("PASSED: %0d events, %0d scores", events, scores);
                $finish;
            end
        end
    end
    // verilator lint_on BLKSEQ
endmodule
