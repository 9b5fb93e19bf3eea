//! Compatibility names: enumerations that describe rocRoller's C++ internals. They print and parse, and do nothing else.

use crate::names::named;

named! {
    /// What rocRoller tells its caches about a change to a graph.
    GraphModification {
        /// An element went.
        DeleteElement,
        /// An element came.
        AddElement,
        /// An element was replaced.
        SetElement,
    }

    /// The state of rocRoller's cache of node orderings.
    CacheStatus {
        /// It is empty.
        Invalid,
        /// It holds some.
        Partial,
        /// It holds all.
        Valid,
    }

    /// The state of one of rocRoller's coroutine iterators.
    GeneratorState {
        /// It must resume.
        NoValue,
        /// It holds a value.
        HasValue,
        /// It holds a nested range.
        HasRange,
        /// It holds a value from that range.
        HasRangeValue,
        /// It holds a copy, after a postfix increment.
        HasCopiedValue,
    }
}
