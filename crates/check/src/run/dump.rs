//! A wave's registers and LDS, as lines of text.

use wavetank_emu::observe::WaveView;
use wavetank_isa::{RegisterFile, Registers};

use super::watcher::Setting;

/// Dwords on a line.
const WIDTH: usize = 8;

fn hex(dwords: &[u32]) -> String {
    dwords.iter().map(|dword| format!(" {dword:08x}")).collect()
}

/// Lines of dwords, each labelled with the index of its first. Those that repeat the line before are left out.
fn rows(dwords: &[u32], label: impl Fn(usize) -> String) -> impl Iterator<Item = String> {
    let rows = dwords.chunks(WIDTH).enumerate();
    let is_new = move |&(row, values): &(usize, &[u32])| row == 0 || dwords[(row - 1) * WIDTH..][..WIDTH] != *values;
    rows.filter(is_new).map(move |(row, values)| format!("{:<14}{}", label(row * WIDTH), hex(values)))
}

pub(super) fn lines(view: &mut WaveView<'_, '_>, setting: &Setting<'_>, who: String) -> Vec<String> {
    let program = &setting.program;
    let scalars: Vec<u32> = (0..128).map(|number| view.register(RegisterFile::Scalar, number)[0]).collect();
    let [vcc, m0] = [Registers::VCC, Registers::M0].map(|registers| usize::from(registers.first));
    let (exec, scc) = (view.exec(), view.register(RegisterFile::Scc, 0)[0]);
    let vcc_bits = (u64::from(scalars[vcc + 1]) << 32 | u64::from(scalars[vcc])) & u64::MAX >> (64 - view.lanes());
    let mut lines = vec![format!("{who}: exec {exec:#x}, vcc {vcc_bits:#x}, scc {scc}, m0 {:#x}", scalars[m0])];
    let sgprs = program.kernel.metadata.sgpr_count as usize;
    lines.extend(rows(&scalars[..if sgprs == 0 { vcc } else { sgprs.min(vcc) }], |first| format!("s{first}")));
    for (file, count) in [RegisterFile::Vgpr, RegisterFile::Agpr].into_iter().zip(program.vector_registers()) {
        for first in 0..count as u16 {
            let name = Registers { file, first, count: 1 };
            lines.extend(rows(view.register(file, first), |lane| format!("{name} lane {lane}")));
        }
    }
    let lds = view.lds();
    let declared = &lds[..lds.len().min(setting.packet.group_segment_size.next_multiple_of(4) as usize)];
    let dwords = Vec::from_iter(declared.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)));
    lines.extend(rows(&dwords, |dword| format!("LDS {:#06x}", 4 * dword)));
    lines
}
