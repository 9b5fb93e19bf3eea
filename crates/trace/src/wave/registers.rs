//! The state that register writes build up: the next kernel launch, and the loaded code objects.

use std::collections::BTreeMap;

use super::code_map::CodeMap;
use super::{Dispatch, Event, EventKind, LoadedObject, Pc, Queue};
use crate::token::{Field, Kind, Token};
use crate::{Generation, Header};

/// Register addresses, as tokens give them.
pub mod register {
    /// gfx9: launches a kernel when bit 0 is written.
    pub const DISPATCH_INITIATOR: u64 = 0x00;
    /// The threads of a workgroup in x, y and z.
    pub const NUM_THREAD: [u64; 3] = [0x07, 0x08, 0x09];
    /// The low and high halves of the kernel's address, in units of 256 bytes.
    pub const PGM: [u64; 2] = [0x0c, 0x0d];
    /// The low and high halves of the dispatch packet's address.
    pub const DISPATCH_PACKET: [u64; 2] = [0x0e, 0x0f];
    /// The kernel's resources.
    pub const PGM_RSRC: [u64; 3] = [0x12, 0x13, 0x2d];
    /// gfx9: stores nothing, and carries events.
    pub const NOWHERE: u64 = 0x7f;
    /// Carries the profiler's [`userdata`](super::userdata) packets. Not a compute register.
    pub const USERDATA_2: u64 = 0xc342;
    /// gfx9: carries samples of the realtime clock. Not a compute register.
    pub const USERDATA_3: u64 = 0xc343;
}

/// The packets that the profiler writes to [`register::USERDATA_2`].
pub mod userdata {
    use super::LoadedObject;

    /// `\0ROC`. Other software writes to the register too, so nothing counts before this word.
    pub const ENABLE: u32 = 0x434f_5200;

    /// The opcode of a packet whose next word describes a code object. Its type says which part.
    pub(super) const CODE_OBJECT: u32 = 4;
    pub(super) const COMMIT: u32 = 0;
    pub(super) const SIZE: [u32; 2] = [1, 4];
    pub(super) const ADDRESS: [u32; 2] = [2, 3];
    pub(super) const ID: [u32; 2] = [5, 6];
    pub(super) const NO_PAYLOAD: u32 = 7;
    /// Bits of a commit; the rest are a short id.
    pub(super) const UNLOAD: u32 = 1;
    pub(super) const FROM_START: u32 = 2;

    /// The opcode of a packet that describes the GPU.
    pub(super) const AGENT_INFO: u32 = 6;
    pub(super) const REALTIME_KHZ: u32 = 0;
    pub(super) const COUNTER_INTERVAL: u32 = 1;

    /// The opcode, type and argument of the word that leads a packet.
    pub(crate) fn split(word: u32) -> (u32, u32, u32) {
        (word & 0xff, word >> 8 & 0xf, word >> 12)
    }

    /// The words that announce a code object as loaded before the trace began.
    pub fn load(object: LoadedObject) -> impl Iterator<Item = u32> {
        [(ID, object.id), (SIZE, object.size), (ADDRESS, object.address)]
            .into_iter()
            .flat_map(|([low, high], value)| [(low, value as u32), (high, (value >> 32) as u32)])
            .chain([(COMMIT, FROM_START)])
            .flat_map(|(part, word)| [CODE_OBJECT | part << 8, word])
    }

    /// The words that announce the frequency of the realtime clock in Hz, and the interval of the counters.
    pub fn agent_info(frequency: Option<u64>, interval: Option<u32>) -> impl Iterator<Item = u32> {
        [(REALTIME_KHZ, frequency.map(|hertz| (hertz / 1000) as u32)), (COUNTER_INTERVAL, interval)]
            .into_iter()
            .filter_map(|(part, argument)| Some(AGENT_INFO | part << 8 | argument? << 12))
    }
}

/// The registers of which each queue has its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct QueueRegisters {
    /// [`register::PGM`].
    pub program: u64,
    /// [`register::DISPATCH_PACKET`].
    pub packet: u64,
    /// The code object that userdata packets are describing.
    staged: LoadedObject,
}

/// What a token did, beyond changing [`Registers`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It launched a kernel.
    Dispatch(Dispatch),
    /// It reported an event of a queue, or loaded or unloaded a code object.
    Event(Event),
}

/// The registers of a shader engine, as far as the trace has shown them. All start at 0.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Registers {
    /// By micro engine, then pipe.
    pub queues: [[QueueRegisters; 4]; 2],
    /// [`register::NUM_THREAD`].
    pub workgroup_size: [u32; 3],
    /// [`register::PGM_RSRC`].
    pub resources: [u32; 3],
    /// Whether [`userdata::ENABLE`] has been written.
    pub userdata_enabled: bool,
    /// The frequency of the realtime clock in Hz, once announced.
    pub realtime_frequency: Option<u64>,
    /// The cycles between samples of the performance counters, once announced.
    pub counter_interval: Option<u32>,
    /// The type of the code-object packet whose payload is the next word.
    awaited: Option<u32>,
    /// By id, with the number of each load.
    active: BTreeMap<u64, (u64, LoadedObject)>,
    loads: u64,
    live: CodeMap,
    from_start: CodeMap,
}

impl Registers {
    /// Takes a code object as loaded throughout, for a trace that has no marker for it.
    pub fn assume_loaded(&mut self, object: LoadedObject) {
        self.live.insert(object);
        self.from_start.insert(object);
    }

    /// The code objects that markers have loaded and not unloaded, in order of loading.
    pub fn active_objects(&self) -> Vec<LoadedObject> {
        let mut active: Vec<_> = self.active.values().copied().collect();
        active.sort_by_key(|&(number, _)| number);
        active.into_iter().map(|(_, object)| object).collect()
    }

    /// The program counter of a GPU address, among the code objects now loaded.
    pub fn resolve(&self, address: u64) -> Pc {
        self.live.resolve(address)
    }

    /// Looks again for a program counter's code object: a marker can come after the waves that it describes.
    pub(super) fn resolve_late(&self, pc: &mut Pc) {
        if pc.code_object == 0 && pc.is_known() {
            *pc = self.from_start.resolve(pc.address);
        }
    }

    /// Where the kernel that `queue` launches begins.
    pub fn entry_point(&self, queue: Queue) -> Pc {
        self.resolve(self.queue(queue).program << 8 & ((1 << 48) - 1))
    }

    /// Follows a REG, REG_CS, REG_INIT or EVENT token. Other kinds do nothing.
    pub fn follow(&mut self, header: &Header, token: &Token) -> Option<Effect> {
        let gfx9 = token.generation == Generation::Gfx9;
        let me = token.byte(Field::Me);
        let queue = Queue { me: if gfx9 { !me & 1 } else { me }, pipe: token.byte(Field::Pipe) };
        let (address, data) = (token.get(Field::Address), token.get(Field::Data) as u32);
        let event =
            |kind| Event { queue: Queue { me: queue.me & 1, ..queue }, ..Event::new(kind, token.time, token.offset()) };
        let launches = match token.kind {
            Kind::RegCs => address == register::DISPATCH_INITIATOR,
            Kind::RegInit => token.get(Field::Type) == 2,
            _ => false,
        };
        if launches {
            return (data & 1 == 1).then(|| Effect::Dispatch(self.dispatch(header, token, queue)));
        }
        let is_userdata = address == register::USERDATA_2
            && match token.generation {
                Generation::Gfx9 => token.flag(Field::Write),
                Generation::Gfx10 => true,
                _ => !token.flag(Field::Compute),
            };
        match token.kind {
            Kind::RegCs if address == register::NOWHERE => event_kind(data.into())
                .filter(|&kind| kind == EventKind::CsPartialFlush)
                .map(|kind| Effect::Event(event(kind))),
            Kind::Reg if is_userdata => {
                let (kind, id) = self.write_userdata(queue, data)?;
                Some(Effect::Event(Event { per_pipe: gfx9, payload: id & 0xffff_ffff, ..event(kind) }))
            }
            Kind::Reg if !token.flag(Field::Compute) => None,
            Kind::Reg | Kind::RegCs => {
                self.write_compute(queue, address, data);
                None
            }
            Kind::Event if !gfx9 => {
                let event = event(event_kind(token.get(Field::Id))?);
                Some(Effect::Event(Event { per_pipe: true, bottom_of_pipe: token.flag(Field::BottomOfPipe), ..event }))
            }
            _ => None,
        }
    }

    fn queue(&self, queue: Queue) -> &QueueRegisters {
        &self.queues[usize::from(queue.me & 1)][usize::from(queue.pipe & 3)]
    }

    fn queue_mut(&mut self, queue: Queue) -> &mut QueueRegisters {
        &mut self.queues[usize::from(queue.me & 1)][usize::from(queue.pipe & 3)]
    }

    fn write_compute(&mut self, queue: Queue, address: u64, data: u32) {
        let own = self.queue_mut(queue);
        write_half(&mut own.program, register::PGM, address, data);
        write_half(&mut own.packet, register::DISPATCH_PACKET, address, data);
        let addresses = register::NUM_THREAD.iter().chain(&register::PGM_RSRC);
        if let Some((value, _)) =
            self.workgroup_size.iter_mut().chain(&mut self.resources).zip(addresses).find(|&(_, &at)| at == address)
        {
            *value = data;
        }
    }

    /// Follows one word. If it loads or unloads a code object, says which.
    fn write_userdata(&mut self, queue: Queue, word: u32) -> Option<(EventKind, u64)> {
        if !self.userdata_enabled {
            self.userdata_enabled = word == userdata::ENABLE;
            return None;
        }
        match (self.awaited.take(), userdata::split(word)) {
            (Some(userdata::COMMIT), _) => return self.commit(queue, word),
            (Some(part), _) => {
                let staged = &mut self.queue_mut(queue).staged;
                write_half(&mut staged.size, userdata::SIZE, part, word);
                write_half(&mut staged.address, userdata::ADDRESS, part, word);
                write_half(&mut staged.id, userdata::ID, part, word);
            }
            (None, (userdata::CODE_OBJECT, part, 0)) if part != userdata::NO_PAYLOAD => self.awaited = Some(part),
            (None, (userdata::AGENT_INFO, userdata::REALTIME_KHZ, khz)) => {
                self.realtime_frequency = (khz > 0).then_some(u64::from(khz) * 1000);
            }
            (None, (userdata::AGENT_INFO, userdata::COUNTER_INTERVAL, cycles)) => {
                self.counter_interval = (cycles > 0).then_some(cycles);
            }
            (None, _) => {}
        }
        None
    }

    fn commit(&mut self, queue: Queue, word: u32) -> Option<(EventKind, u64)> {
        let mut object = self.queue(queue).staged;
        if word >> 2 != 0 {
            object.id = u64::from(word >> 2);
        }
        if word & userdata::UNLOAD != 0 {
            let (_, loaded) = self.active.remove(&object.id)?;
            self.live.remove_at(loaded.address);
            return Some((EventKind::CodeObjectUnload, object.id));
        }
        if self.active.contains_key(&object.id) {
            return None;
        }
        self.loads += 1;
        self.active.insert(object.id, (self.loads, object));
        self.live.insert(object);
        if word & userdata::FROM_START != 0 {
            self.from_start.insert(object);
        }
        Some((EventKind::CodeObjectLoad, object.id))
    }

    fn dispatch(&self, header: &Header, token: &Token, queue: Queue) -> Dispatch {
        let [rsrc1, rsrc2, _] = self.resources;
        let counted_sgprs = ((rsrc1 >> 7 & 7) + 1) * 16;
        let (vgpr_granule, sgprs) = match (header.generation(), header.version()) {
            (Generation::Gfx9, _) | (Generation::Gfx10, 1) => (8, counted_sgprs),
            (Generation::Mi400, _) => (16, 128),
            _ => (8, 128),
        };
        Dispatch {
            time: token.time,
            offset: token.offset(),
            queue,
            entry_point: self.entry_point(queue),
            workgroup_size: self.workgroup_size,
            packet_address: self.queue(queue).packet,
            vgprs: ((rsrc1 & 0x3f) + 1) * vgpr_granule,
            sgprs,
            user_sgprs: (rsrc2 >> 1 & 0x1f) as u16,
            lds_bytes: (rsrc2 >> 15 & 0x1ff) * header.lds_block_bytes(),
            // Bits 10, 11 and 14 have these meanings in the initiator, but AMD reads them from RSRC1 and tests for that.
            flags: (rsrc1 >> 10 & 3) | (rsrc1 >> 14 & 1) << 2 | (rsrc2 & 1) << 3,
        }
    }
}

/// If `name` is one of the `[low, high]` halves of `value`, writes `word` there.
fn write_half<T: PartialEq>(value: &mut u64, [low, high]: [T; 2], name: T, word: u32) {
    if name == low {
        *value = *value >> 32 << 32 | u64::from(word);
    } else if name == high {
        *value = u64::from(word) << 32 | *value & 0xffff_ffff;
    }
}

/// The meaning of the command processor's event numbers.
fn event_kind(id: u64) -> Option<EventKind> {
    match id {
        0x07 => Some(EventKind::CsPartialFlush),
        0x28 => Some(EventKind::BottomOfPipeTimestamp),
        0x04 | 0x06 | 0x14 | 0x16 => Some(EventKind::CacheFlush),
        0x36 => Some(EventKind::TraceFlush),
        _ => None,
    }
}
