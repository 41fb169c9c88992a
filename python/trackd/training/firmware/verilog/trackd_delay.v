// Delays a signal by one cycle or more. Tie `reset` low for data, which then fits an FPGA's shift registers.
`timescale 1ns / 1ps

module trackd_delay #(
    parameter BITS = 1,
    parameter CYCLES = 1
) (
    input clk,
    input reset,
    input [BITS-1:0] in,
    output [BITS-1:0] out
);
    genvar tap;
    generate
        for (tap = 0; tap < CYCLES; tap = tap + 1) begin : taps
            reg [BITS-1:0] held;
            if (tap == 0) begin : first
                always @(posedge clk) held <= reset ? 0 : in;
            end else begin : later
                always @(posedge clk) held <= reset ? 0 : taps[tap-1].held;
            end
        end
    endgenerate
    assign out = taps[CYCLES-1].held;
endmodule
