//! The instruction sets of AMD GPUs.
