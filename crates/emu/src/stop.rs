//! Why a dispatch ended before all its waves did.

/// A wave, and the instruction that it had reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The device address of the instruction.
    pub pc: u64,
    /// The workgroup's index in the grid.
    pub workgroup: [u32; 3],
    /// The wave's index in its workgroup.
    pub wave: u32,
    /// The index in the workgroup of the work-item at fault, or else of the wave's first active one.
    pub work_item: [u32; 3],
}

/// What a memory instruction does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// It loads.
    Read,
    /// It stores.
    Write,
    /// It does both at once.
    Atomic,
}

/// Something that a wave did and a card would not allow, or that the emulator cannot do.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// A global address lies in no allocation.
    #[error("{size} bytes at {address:#x} lie outside every allocation")]
    BadAddress {
        /// What the instruction does.
        access: Access,
        /// The first byte.
        address: u64,
        /// The bytes for one lane.
        size: u32,
    },
    /// An atomic's address is no multiple of its size.
    #[error("the atomic's {size} bytes at {address:#x} are not aligned")]
    Misaligned {
        /// The first byte.
        address: u64,
        /// The bytes for one lane.
        size: u32,
    },
    /// A private address lies beyond the work-item's scratch, as after a stack overflow.
    #[error("{size} bytes at private address {offset:#x} lie outside the {limit} bytes of scratch")]
    BadScratchAddress {
        /// What the instruction does.
        access: Access,
        /// The first byte.
        offset: u32,
        /// The bytes for one lane.
        size: u32,
        /// The packet's `private_segment_size`.
        limit: u32,
    },
    /// The wave jumped to an address that holds no code. Its place is that of the jump.
    #[error("it jumps to {target:#x}, where there is no code")]
    BadJump {
        /// Where it went.
        target: u64,
    },
    /// The wave executed `s_trap`. A failed assertion and `abort` use trap 2.
    #[error("trap {id}")]
    Trap {
        /// The trap's number.
        id: u8,
    },
    /// The bytes are no instruction of this processor.
    #[error("illegal instruction: {0}")]
    IllegalInstruction(wavetank_isa::DecodeError),
    /// The emulator does not model the instruction, or this use of it.
    #[error("{mnemonic} is not modelled{}", .detail.map(|detail| format!(" with {detail}")).unwrap_or_default())]
    Unsupported {
        /// The instruction.
        mnemonic: &'static str,
        /// The feature that is lacking, where other uses of the instruction work.
        detail: Option<&'static str>,
    },
}

/// What an unfinished wave was doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activity {
    /// Executing.
    Running,
    /// Waiting for the rest of its workgroup.
    AtBarrier,
    /// Sleeping, or reading the same value from memory over and over.
    Polling,
}

/// Why a packet cannot be dispatched.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PacketError {
    /// The workgroup is empty or too large.
    #[error("a workgroup has 1 to 1024 work-items, not {0}")]
    WorkgroupSize(u64),
    /// The workgroups cannot be counted in 64 bits.
    #[error("the grid has too many workgroups")]
    GridSize,
    /// The workgroup needs more LDS than there is.
    #[error("a workgroup has at most {limit} bytes of LDS, not {size}")]
    Lds {
        /// The bytes asked for.
        size: u32,
        /// The processor's limit.
        limit: u32,
    },
    /// The work-items need more scratch than a wave can address.
    #[error("a work-item has at most {limit} bytes of scratch, not {size}")]
    Scratch {
        /// The bytes asked for.
        size: u32,
        /// The limit.
        limit: u32,
    },
    /// The descriptor, its code or its preloaded arguments lie outside every allocation.
    #[error("the kernel's {what} at {address:#x} cannot be read")]
    Unreadable {
        /// Which of them.
        what: &'static str,
        /// Its address.
        address: u64,
    },
    /// The descriptor asks for a wave size that the processor lacks.
    #[error("the processor does not run waves of {0} lanes")]
    WaveSize(u32),
    /// The host has no memory left for registers or for the packet.
    #[error("the host is out of memory")]
    OutOfMemory,
}

/// Why a dispatch ended early.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Stop {
    /// The packet asks for something impossible.
    #[error(transparent)]
    Rejected(#[from] PacketError),
    /// A wave could not go on.
    #[error("at {:#x}: {fault}", .place.pc)]
    Fault {
        /// Where it was.
        place: Place,
        /// What happened.
        fault: Fault,
    },
    /// [`Control::cancel`](crate::Control::cancel) was called.
    #[error("cancelled")]
    Cancelled {
        /// The waves that had begun and not ended, by workgroup and wave.
        waves: Vec<(Place, Activity)>,
    },
}
