//! AMD GPU code objects and the bundles that carry them.
