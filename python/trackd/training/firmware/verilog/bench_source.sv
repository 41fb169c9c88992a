// Sends the events of a file as a stream, back to back. An event is a decimal count, then that many hex items.
`timescale 1ns / 1ps
`include "trackd_design.vh"

module bench_source #(
    parameter FILE = "",
    parameter BITS = 1
) (
    input clk,
    input reset,  // starts the file again
    input pause,
    output reg valid,
    input ready,
    output reg last,
    output reg [`TRACKD_LANE_BITS:0] used,
    output reg [`TRACKD_LANES*BITS-1:0] data
);
    integer file, left, lane, found;
    reg in_event;
    reg [BITS-1:0] item;

    initial begin
        file = $fopen(FILE, "r");
        if (file == 0) $fatal(1, "FAILED: cannot open %0s", FILE);
    end

    // verilator lint_off BLKSEQ
    always @(posedge clk)
        if (reset) begin
            if ($rewind(file) != 0) $fatal(1, "FAILED: cannot rewind %0s", FILE);
            in_event = 0;
            valid <= 0;
        end else if (!valid || ready) begin
            if (!in_event) begin
                found = $fscanf(file, "%d", left);
                in_event = found == 1;
            end
            valid <= in_event && !pause;
            if (in_event && !pause) begin
                last <= left <= `TRACKD_LANES;
                used <= left[`TRACKD_LANE_BITS:0];
                for (lane = 0; lane < `TRACKD_LANES; lane = lane + 1) begin
                    item = {BITS{1'b1}};  // the design must ignore what a spare lane holds
                    if (lane < left) begin
                        found = $fscanf(file, "%h", item);
                        if (found != 1) $fatal(1, "FAILED: %0s ends within an event", FILE);
                    end
                    data[lane*BITS+:BITS] <= item;
                end
                left = left - `TRACKD_LANES;
                in_event = left > 0;
            end
        end
    // verilator lint_on BLKSEQ
endmodule
