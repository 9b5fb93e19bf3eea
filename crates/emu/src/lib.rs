//! An emulated AMD GPU.
