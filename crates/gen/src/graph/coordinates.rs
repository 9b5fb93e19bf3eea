//! The coordinate graph: dimensions joined by index maps, and tiles joined by the flow of data.
//!
//! A walk upstream from a tile's row, through the maps, to the work-item gives each lane's place in the tile.

use std::collections::BTreeMap;
use std::fmt;

use crate::names::named;
use crate::{Expr, MemoryType};

named! {
    /// What an element of the coordinate graph is.
    ElementType {
        /// A dimension or a tile.
        Node,
        /// What joins some nodes to others.
        Edge,
    }

    /// Which way to walk.
    Direction {
        /// To the sources.
        Upstream,
        /// To the results.
        Downstream,
    }

    /// Which edges a walk follows.
    EdgeType {
        /// Index maps.
        CoordinateTransform,
        /// The flow of values.
        DataFlow,
        /// Both.
        Any,
    }

    /// How a tile lies among lanes and registers.
    LayoutType {
        /// As Stream-K's partial sums lie in the workspace.
        SCRATCH,
        /// As a matrix instruction's first factor.
        MATRIX_A,
        /// As its second.
        MATRIX_B,
        /// As its sum.
        MATRIX_ACCUMULATOR,
        /// In no matrix layout.
        None,
    }

    /// An operand's role in a multiply.
    NaryArgument {
        /// The sum.
        DEST,
        /// The first factor.
        LHS,
        /// The second.
        RHS,
        /// The scales of the first.
        LHS_SCALE,
        /// Those of the second.
        RHS_SCALE,
    }
}

/// A node or an edge of a [`CoordinateGraph`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ElementId(usize);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Element {
    Dimension(String, u32),
    Tile(String, MemoryType, LayoutType),
    /// One index becomes its digits, the fastest first.
    Split,
    /// The reverse.
    Join,
    DataFlow,
}

/// Where a kernel's data lies. It prints in Graphviz's language.
#[derive(Clone, Debug, Default)]
pub struct CoordinateGraph {
    /// Each with its neighbours upstream and downstream.
    elements: Vec<(Element, [Vec<ElementId>; 2])>,
    operands: BTreeMap<NaryArgument, ElementId>,
}

impl CoordinateGraph {
    /// Every node and edge.
    pub fn elements(&self) -> impl Iterator<Item = ElementId> + use<> {
        (0..self.elements.len()).map(ElementId)
    }

    /// Whether an element is a node or an edge.
    pub fn element_type(&self, element: ElementId) -> Option<ElementType> {
        Some(match self.elements.get(element.0)?.0 {
            Element::Dimension(..) | Element::Tile(..) => ElementType::Node,
            _ => ElementType::Edge,
        })
    }

    /// A node's name, or the kind of an edge.
    pub fn name(&self, element: ElementId) -> Option<&str> {
        Some(match &self.elements.get(element.0)?.0 {
            Element::Dimension(name, _) | Element::Tile(name, ..) => name,
            Element::Split => "Split",
            Element::Join => "Join",
            Element::DataFlow => "DataFlow",
        })
    }

    /// The place and the layout of a tile.
    pub fn tile(&self, element: ElementId) -> Option<(MemoryType, LayoutType)> {
        match self.elements.get(element.0)?.0 {
            Element::Tile(_, memory, layout) => Some((memory, layout)),
            _ => None,
        }
    }

    /// The tile that the control graph's multiplies take in a role.
    pub fn operand(&self, role: NaryArgument) -> Option<ElementId> {
        self.operands.get(&role).copied()
    }

    /// The nodes that can be reached from one, the nearest first.
    pub fn walk(&self, from: ElementId, direction: Direction, edges: EdgeType) -> Vec<ElementId> {
        let follows = |edge: &&ElementId| match edges {
            EdgeType::Any => true,
            _ => (self.elements[edge.0].0 == Element::DataFlow) == (edges == EdgeType::DataFlow),
        };
        let (mut found, mut next) = (vec![from], 0);
        while let Some(&node) = found.get(next) {
            for &node in
                self.around(node, direction).iter().filter(follows).flat_map(|&edge| self.around(edge, direction))
            {
                if !found.contains(&node) {
                    found.push(node);
                }
            }
            next += 1;
        }
        found.split_off(1)
    }

    fn around(&self, element: ElementId, direction: Direction) -> &[ElementId] {
        self.elements.get(element.0).map_or(&[], |element| &element.1[direction as usize])
    }

    fn size(&self, node: ElementId) -> u32 {
        match self.elements[node.0].0 {
            Element::Dimension(_, size) => size,
            _ => 1,
        }
    }

    fn add(&mut self, element: Element, sources: &[ElementId], results: &[ElementId]) -> ElementId {
        let id = ElementId(self.elements.len());
        sources.iter().for_each(|source| self.elements[source.0].1[Direction::Downstream as usize].push(id));
        results.iter().for_each(|result| self.elements[result.0].1[Direction::Upstream as usize].push(id));
        self.elements.push((element, [sources.to_vec(), results.to_vec()]));
        id
    }

    pub(crate) fn dimension(&mut self, name: &str, size: u32) -> ElementId {
        self.add(Element::Dimension(name.to_owned(), size), &[], &[])
    }

    /// The digits of an index, the fastest first.
    pub(crate) fn split<const N: usize>(&mut self, whole: ElementId, digits: [(&str, u32); N]) -> [ElementId; N] {
        let digits = digits.map(|(name, size)| self.dimension(name, size));
        self.add(Element::Split, &[whole], &digits);
        digits
    }

    /// The index with these digits.
    pub(crate) fn join(&mut self, name: &str, digits: &[ElementId]) -> ElementId {
        let whole = self.dimension(name, digits.iter().map(|&digit| self.size(digit)).product());
        self.add(Element::Join, digits, &[whole]);
        whole
    }

    /// A tile whose values come from `sources`.
    pub(crate) fn flow(
        &mut self,
        sources: &[ElementId],
        name: &str,
        memory: MemoryType,
        layout: LayoutType,
    ) -> ElementId {
        let tile = self.add(Element::Tile(name.to_owned(), memory, layout), &[], &[]);
        if !sources.is_empty() {
            self.add(Element::DataFlow, sources, &[tile]);
        }
        tile
    }

    /// Says which dimensions index a tile.
    pub(crate) fn spans(&mut self, tile: ElementId, dimensions: &[ElementId]) {
        self.add(Element::Join, dimensions, &[tile]);
    }

    pub(crate) fn set_operand(&mut self, role: NaryArgument, tile: ElementId) {
        self.operands.insert(role, tile);
    }

    /// A dimension's index, given some upstream. A source that is not given is zero.
    pub(crate) fn index(&self, node: ElementId, given: &[(ElementId, Expr)]) -> Expr {
        if let Some((_, index)) = given.iter().find(|(known, _)| *known == node) {
            return index.clone();
        }
        let Some(&edge) = self.around(node, Direction::Upstream).first() else { return 0_u32.into() };
        let (element, [sources, results]) = &self.elements[edge.0];
        if *element == Element::Split {
            let faster = results.iter().take_while(|&&digit| digit != node).map(|&digit| self.size(digit));
            self.index(sources[0], given) / faster.product::<u32>() % self.size(node)
        } else {
            sources
                .iter()
                .rev()
                .fold(0_u32.into(), |sum: Expr, &digit| sum * self.size(digit) + self.index(digit, given))
        }
    }
}

impl fmt::Display for CoordinateGraph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "digraph coordinates {{")?;
        for (index, (element, [_, downstream])) in self.elements.iter().enumerate() {
            let (label, shape) = match element {
                Element::Dimension(name, size) => (format!("{name} ({size})"), "ellipse"),
                Element::Tile(name, memory, layout) => (format!("{name}: {memory}, {layout}"), "box"),
                edge => (format!("{edge:?}"), "plaintext"),
            };
            writeln!(f, "  {index} [label=\"{label}\", shape={shape}];")?;
            downstream.iter().try_for_each(|next| writeln!(f, "  {index} -> {};", next.0))?;
        }
        writeln!(f, "}}")
    }
}
