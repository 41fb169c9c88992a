"""Writes a fixed-point attention network as Verilog for an FPGA. See docs/reference/firmware.md."""
