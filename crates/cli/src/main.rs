//! Run AMD GPU kernels on an ordinary CPU.

fn main() {}
