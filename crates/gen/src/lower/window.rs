//! A tensor as one workgroup sees it: a descriptor at its tile's corner, and offsets that respect the tensor's edges.
//!
//! Generations differ in how they check an access that straddles the end of a buffer, so none ever does. An access is
//! either moved inside the tensor, or sent far past the descriptor's end, where loads give zero and stores are dropped.

use wavetank_isa::{Family, Generation};

use super::tile::{Part, Place, in_bytes};
use crate::expression::gcd;
use crate::graph::{Access, ControlGraph, MemoryDirection, MemoryKind, Operation, Register, RegisterType};
use crate::target::Gpu;
use crate::{DataType, Expr, PointerType};

/// A descriptor's size, and the offset of a masked access. Two such offsets add without wrapping.
pub const OUT_OF_RANGE: u32 = 1 << 30;

/// What keeps an access inside the tensor along one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guard {
    /// It is known to be inside.
    None,
    /// It is moved to the last line, or to the last aligned place that starts inside the line.
    Clamp,
    /// It is dropped.
    Mask,
}

/// Blocks of data along a line, each after its scale.
#[derive(Clone, Copy, Debug)]
pub struct Blocks {
    pub data_bytes: u32,
    /// Whether the elements are the scales.
    pub of_scales: bool,
}

/// How a tensor lies in memory, seen along the two axes of a tile.
#[derive(Clone, Debug)]
pub struct Source {
    pub address: Expr,
    pub bits: u32,
    /// The tile's axes across the lines and along them. A vector has only the second.
    pub axes: [Option<usize>; 2],
    /// The bytes from one line to the next.
    pub stride: Expr,
    /// Along the tile's axes.
    pub sizes: [Expr; 2],
    pub blocks: Option<Blocks>,
}

impl Source {
    /// Across the lines and along them, from along the tile's axes.
    pub fn order<T: Clone + From<u32>>(&self, coordinates: &[T; 2]) -> [T; 2] {
        self.axes.map(|axis| axis.map_or(T::from(0), |axis| coordinates[axis].clone()))
    }

    pub fn places(&self, items: &[[u32; 2]]) -> Vec<Place> {
        items.iter().map(|item| self.order(item)).collect()
    }

    /// A lane's line and byte, from its element.
    pub fn base(&self, element: &[Expr; 2]) -> [Expr; 2] {
        let [line, along] = self.order(element);
        [line, in_bytes(&along, self.bits)]
    }

    /// `(elements, bytes)`: so many elements along a line take so many bytes.
    pub fn pitch(&self) -> (u32, u32) {
        match self.blocks {
            Some(Blocks { data_bytes, of_scales: true }) => (1, data_bytes + 1),
            Some(Blocks { data_bytes, .. }) => (8 * data_bytes / self.bits, data_bytes + 1),
            None => (8 / gcd(self.bits, 8), self.bits / gcd(self.bits, 8)),
        }
    }

    /// The bytes that `count` elements along one of the tile's axes move the corner.
    pub fn distance(&self, axis: usize, count: u32) -> Expr {
        let (elements, bytes) = self.pitch();
        if self.axes[0] == Some(axis) { &self.stride * count } else { (count / elements * bytes).into() }
    }

    /// Sets the 64-bit register `to` to the address of an element.
    pub fn point(&self, graph: &mut ControlGraph, to: Register, corner: &[Expr; 2]) {
        let ([line, along], (elements, bytes)) = (self.order(corner), self.pitch());
        let products = vec![(line, self.stride.clone()), (along / elements, bytes.into())];
        graph.push(Operation::Point(to, self.address.clone(), products));
    }

    /// The lines of a tile that are inside the tensor, and the bits along a line.
    pub fn inside(&self, corner: &[Expr; 2], extent: [u32; 2]) -> [Expr; 2] {
        let [lines, along] = self.order(&[0, 1].map(|axis| (&self.sizes[axis] - &corner[axis]).min(extent[axis])));
        [lines, along * self.bits]
    }

    /// A window on the tile of `extent` at `corner`. Unless `readable` holds, all of it is masked.
    pub fn window(
        &self,
        graph: &mut ControlGraph,
        gpu: &Gpu,
        corner: &[Expr; 2],
        extent: [u32; 2],
        readable: &Expr,
    ) -> Window {
        let pointer = descriptor(graph, gpu, readable);
        self.point(graph, pointer.slice(0, 2), corner);
        let [lines, bits] = self.inside(corner, extent);
        Window { source: self.clone(), pointer, lines, bits }
    }
}

/// A descriptor of [`OUT_OF_RANGE`] raw bytes, or none unless `readable`, but for the address in its first two words.
pub fn descriptor(graph: &mut ControlGraph, gpu: &Gpu, readable: &Expr) -> Register {
    let (records, flags): (u32, u32) = match gpu.generation() {
        // Its count of records starts at bit 57.
        _ if gpu.is(Family::Gfx1250) => (OUT_OF_RANGE >> 7, 0),
        // A 32-bit format, and from gfx10 the range check for raw buffers.
        Generation::Gfx9 => (OUT_OF_RANGE, 0x0002_0000),
        Generation::Gfx10 => (OUT_OF_RANGE, 0x3101_4000),
        Generation::Gfx11 | Generation::Gfx12 => (OUT_OF_RANGE, 0x3100_4000),
    };
    let pointer = graph.register(RegisterType::Scalar, PointerType::Buffer.dwords());
    graph.assign(pointer.word(2), readable.select(records, 0_u32));
    graph.assign(pointer.word(3), flags);
    pointer
}

/// A tile of a tensor.
#[derive(Clone, Debug)]
pub struct Window {
    pub source: Source,
    pub pointer: Register,
    /// As [`Source::inside`].
    lines: Expr,
    bits: Expr,
}

impl Window {
    /// The offset of `bytes` bytes at `[line, byte]` from a lane's `base`. The guards are for the tile's axes.
    pub fn offset(&self, base: &[Expr; 2], [line, byte, bytes]: [u32; 3], guards: [Guard; 2]) -> Expr {
        let Source { axes, stride, blocks, .. } = &self.source;
        let guards = axes.map(|axis| axis.map_or(Guard::None, |axis| guards[axis]));
        // The difference is shared by all of a lane's accesses, which leaves one compare for each.
        let before = |end: &Expr, base: &Expr, distance: u32| {
            Expr::from(distance as i32).less_than((end - base).retype(DataType::Int32))
        };
        let own_line = &base[0] + line;
        let across = match guards[0] {
            Guard::None => own_line * stride,
            Guard::Clamp => own_line.min(&self.lines - 1_u32) * stride,
            Guard::Mask => before(&self.lines, &base[0], line).select(own_line * stride, OUT_OF_RANGE),
        };
        let (own_byte, end) = (&base[1] + byte, self.bits.div_ceil(8));
        let own_byte = if guards[1] == Guard::Clamp { own_byte.min((&end - 1_u32) / bytes * bytes) } else { own_byte };
        let along = match *blocks {
            Some(Blocks { data_bytes, of_scales: true }) => own_byte * (data_bytes + 1),
            Some(Blocks { data_bytes, .. }) => &own_byte / data_bytes + &own_byte + 1_u32,
            None => own_byte,
        };
        if guards[1] != Guard::Mask {
            return across + along;
        }
        let (varying, constant) = along.split_offset(OUT_OF_RANGE);
        across + before(&end, &base[1], byte).select(varying, OUT_OF_RANGE) + constant
    }

    /// Loads or stores a part.
    pub fn access(
        &self,
        direction: MemoryDirection,
        kind: MemoryKind,
        base: &[Expr; 2],
        part: &Part,
        guards: [Guard; 2],
    ) -> Access {
        let offset = self.offset(base, [part.line, part.byte, part.bytes], guards);
        let (data, pointer) = (Some(part.register), Some(self.pointer));
        Access { direction, kind, data, bytes: part.bytes, pointer, offset, lds: None, transposing: None }
    }

    /// Loads parts of one element or one byte each, with zeros for all that is outside the tensor.
    pub fn load_masked(&self, graph: &mut ControlGraph, base: &[Expr; 2], parts: &[Part]) {
        for part in parts {
            let access = self.access(MemoryDirection::Load, MemoryKind::Buffer, base, part, [Guard::Mask; 2]);
            graph.access_memory(access);
        }
        if self.source.bits < 8 {
            let (last, kept) = (&self.bits / 8_u32 - &base[1], (Expr::from(1_u32) << (&self.bits % 8_u32)) - 1_u32);
            for part in parts {
                let mask = last.equals(part.byte).select(&kept, u32::MAX);
                graph.assign(part.register, part.register.value(DataType::UInt32) & mask);
            }
        }
    }
}

/// A read or a write of LDS.
pub fn local(direction: MemoryDirection, data: Register, bytes: u32, offset: Expr) -> Access {
    let (kind, data) = (MemoryKind::Local, Some(data));
    Access { direction, kind, data, bytes, pointer: None, offset, lds: None, transposing: None }
}
