//! `trace scan`, `cut`, `export` and `library`, on made-up traces of the demo's code.

mod export;
mod interrupted;
mod library;
mod parts;
mod stored;

use wavetank_object::CodeObject;
use wavetank_trace::stitch::{Class, Line};
use wavetank_trace::token::{Field, Kind, TokenWriter};
use wavetank_trace::wave::{Category, LoadedObject, Pc, register, userdata};
use wavetank_trace::{Generation, Header};

use crate::{BUNDLE, Folder};

const LOAD_ADDRESS: u64 = 0x7000_0000;
const TRACE: &str = "run_5_shader_engine_0_1.att";
const CODE: &str = "run_gfx1100_code_object_id_2.out";

type Script<'a> = &'a [(Kind, &'a [(Field, u64)])];

/// Adds tokens, 10 ticks apart.
fn write(writer: &mut TokenWriter, script: Script<'_>) {
    for (kind, fields) in script {
        writer.write(writer.clock() + 10 * writer.generation().tick(), *kind, fields).unwrap();
    }
}

/// Announces code object 2 and a realtime clock of 100 MHz, at time 0.
fn announce(writer: &mut TokenWriter) {
    let load = userdata::load(LoadedObject { id: 2, address: LOAD_ADDRESS, size: 1 << 20 });
    for word in [userdata::ENABLE].into_iter().chain(load).chain(userdata::agent_info(Some(100_000_000), None)) {
        writer.write(0, Kind::Reg, &[(Field::Address, register::USERDATA_2), (Field::Data, word.into())]).unwrap();
    }
}

fn launch(writer: &mut TokenWriter, entry: u64) {
    let values =
        [(register::PGM[0], (LOAD_ADDRESS + entry) >> 8), (register::PGM_RSRC[0], 2), (register::PGM_RSRC[1], 0x8007)];
    for (address, data) in values.into_iter().chain(register::NUM_THREAD.into_iter().zip([64, 2, 1])) {
        let fields =
            [(Field::Compute, 1), (Field::Me, 1), (Field::Pipe, 2), (Field::Address, address), (Field::Data, data)];
        writer.write(writer.clock(), Kind::Reg, &fields).unwrap();
    }
    write(writer, &[(Kind::RegInit, &[(Field::Me, 1), (Field::Pipe, 2), (Field::Type, 2), (Field::Data, 1)])]);
}

const START: (Kind, &[(Field, u64)]) = (Kind::WaveStart, &[(Field::Me, 1), (Field::Pipe, 2), (Field::Slot, 3)]);
const END: (Kind, &[(Field, u64)]) = (Kind::WaveEnd, &[(Field::Slot, 3)]);
const FLUSH: (Kind, &[(Field, u64)]) = (Kind::Event, &[(Field::Me, 1), (Field::Pipe, 2), (Field::Id, 7)]);

/// A gfx1100 capture of two dispatches. In each, one wave runs a kernel from top to bottom, taking no branch.
struct MadeUp {
    folder: Folder,
    trace: Vec<u8>,
    kernel: String,
    entry: u64,
    /// The address of each instruction that a wave runs.
    path: Vec<u64>,
}

impl MadeUp {
    fn new(has_markers: bool) -> Self {
        let object = wavetank_object::code_objects(BUNDLE, Some("gfx1100".parse().unwrap())).unwrap().remove(0);
        let kernel = &object.kernels().unwrap()[0];
        let (path, codes): (Vec<u64>, Vec<_>) = straight_path(&object, kernel.entry).into_iter().unzip();
        let mut writer = TokenWriter::new(Header::new(Generation::Gfx11));
        if has_markers {
            announce(&mut writer);
        }
        for _ in 0..2 {
            launch(&mut writer, kernel.entry);
            write(&mut writer, &[START, FLUSH]);
            // The last is `s_endpgm`, which has no token but the wave's end.
            for code in &codes[..codes.len() - 1] {
                let kind = if code.is_some() { Kind::Inst } else { Kind::ImmOne };
                write(&mut writer, &[(kind, &[(Field::Slot, 3), (Field::Code, code.unwrap_or(0))])]);
            }
            write(&mut writer, &[END]);
        }
        let (folder, trace) = (Folder::new(), writer.finish());
        folder.write(TRACE, &trace);
        folder.write(CODE, object.bytes());
        Self { folder, trace, kernel: kernel.name.to_string(), entry: kernel.entry, path }
    }
}

/// Each traced instruction up to `s_endpgm`, with its INST code unless it is an immediate.
fn straight_path(object: &CodeObject, mut address: u64) -> Vec<(u64, Option<u64>)> {
    let processor = object.target().processor;
    let decoder = wavetank_isa::Decoder::new(processor, processor.default_wave_size());
    let mut path = Vec::new();
    loop {
        let instruction = decoder.decode(object.code_at(address).unwrap()).unwrap();
        match Line::decode(Generation::Gfx11, Pc::UNKNOWN, object, address).unwrap().class {
            Class::Skip => {}
            Class::Branch => path.push((address, Some(4))),
            Class::Plain(Category::Salu) => path.push((address, Some(0))),
            Class::Plain(Category::Smem) => path.push((address, Some(1))),
            Class::Plain(Category::Valu) => path.push((address, Some(12))),
            Class::Plain(Category::Vmem) => path.push((address, Some(33))),
            Class::Plain(Category::Lds) => path.push((address, Some(41))),
            _ => path.push((address, None)),
        }
        if instruction.mnemonic() == "s_endpgm" {
            return path;
        }
        address += instruction.size() as u64;
    }
}
