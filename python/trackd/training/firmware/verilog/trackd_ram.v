// A RAM with a port for writing and one for reading. Data follows its address by a cycle.
`timescale 1ns / 1ps

module trackd_ram #(
    parameter BITS = 1,
    parameter ROW_BITS = 1
) (
    input clk,
    input write,
    input [ROW_BITS-1:0] write_row,
    input [BITS-1:0] write_data,
    input [ROW_BITS-1:0] read_row,
    output reg [BITS-1:0] read_data
);
    reg [BITS-1:0] rows[0:(1<<ROW_BITS)-1];

    always @(posedge clk) begin
        if (write) rows[write_row] <= write_data;
        read_data <= rows[read_row];
    end
endmodule
