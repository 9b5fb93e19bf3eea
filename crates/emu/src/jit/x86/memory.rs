//! Machine code for loads and stores. Guards have checked all that they touch.

use iced_x86::Code::*;
use iced_x86::Register;

use super::allocate::Allocator;
use super::assembler::Operand::Byte;
use super::assembler::{Address, Jump, Operand, RAX, RCX, SCRATCH, SCRATCH_TRUTHS, gpr, k, xmm, ymm};
use super::vector::{BROADCAST, integer_codes};
use crate::jit::ir::Width::{W32, W64};
use crate::jit::ir::{Id, Integer, Node, Op, Vector, collected_lane};

/// The address of each lane's element.
#[derive(Clone, Copy)]
struct Elements {
    base: u8,
    displacement: i32,
    /// Constants, or else where the offsets lie.
    offsets: Result<Vector, Address>,
}

impl Allocator<'_> {
    pub fn load_node(&mut self, id: Id) {
        let Node { op, arguments: [address, second, _] } = self.graph[id];
        let base = self.register(address);
        match op {
            Op::Broadcast { displacement } => {
                let result = self.result(id);
                self.a.either(BROADCAST, &[self.a.vector(result), Address::Based(base, displacement).into()]);
            }
            Op::Load { displacement, bytes } => {
                let (truths, result) = ((second != Id::NONE).then(|| self.register(second)), self.result(id));
                let (to, from) = (self.a.vector(result), Address::Based(base, displacement).into());
                let codes = match bytes {
                    1 => [VEX_Vpmovzxbd_ymm_xmmm64, EVEX_Vpmovzxbd_zmm_k1z_xmmm128],
                    2 => [VEX_Vpmovzxwd_ymm_xmmm128, EVEX_Vpmovzxwd_zmm_k1z_ymmm256],
                    _ => [VEX_Vmovdqu_ymm_ymmm256, EVEX_Vmovdqu32_zmm_k1z_zmmm512],
                };
                match truths {
                    None => self.a.either(codes, &[to, from]),
                    Some(truths) if self.a.wide => self.a.masked(codes[1], &[to, from], truths, true),
                    Some(truths) => self.a.emit(VEX_Vpmaskmovd_ymm_ymm_m256, &[to, ymm(truths), from]),
                }
            }
            Op::Collect { displacement, bytes, row } => {
                let (elements, result) = (self.elements(base, second, displacement), self.fresh_result(id));
                let scattered = self.unless_contiguous(elements, bytes);
                let done = scattered.map(|scattered| {
                    let first = self.element(elements, 0);
                    self.a.load_vector(result, first.into());
                    let done = self.a.jump(Jmp_rel32_64);
                    self.a.land(scattered);
                    done
                });
                self.collect(result, elements, bytes, row);
                done.into_iter().for_each(|done| self.a.land(done));
            }
            _ => self.a.failed = true,
        }
    }

    fn elements(&mut self, base: u8, offsets: Id, displacement: i32) -> Elements {
        let constant = self.graph.constant(offsets).map(|constant| constant.lanes);
        let fits = |lanes: &Vector| lanes.iter().all(|&offset| offset < 1 << 30) && displacement < 1 << 29;
        Elements { base, displacement, offsets: constant.filter(fits).ok_or_else(|| self.memory(offsets)) }
    }

    /// Uses the first scratch register.
    fn element(&mut self, Elements { base, displacement, offsets }: Elements, lane: usize) -> Address {
        match offsets {
            Ok(offsets) => Address::Based(base, displacement + offsets[lane] as i32),
            Err(offsets) => {
                self.a.emit(Mov_r32_rm32, &[gpr(W32, RAX), offsets.plus(4 * lane as i32).into()]);
                Address::Indexed(base, RAX, displacement)
            }
        }
    }

    /// For dwords at offsets that only the run will show: a jump that is taken unless they lie side by side.
    fn unless_contiguous(&mut self, elements: Elements, bytes: u8) -> Option<Jump> {
        let offsets = elements.offsets.err().filter(|_| bytes == 4)?;
        let (scratch, steps) =
            (self.a.vector(SCRATCH[0]), self.a.constant(self.graph.each_lane(|lane| 4 * lane as u32)));
        self.a.either(BROADCAST, &[scratch, offsets.into()]);
        self.a.either(integer_codes(Integer::Add), &[scratch, scratch, steps.into()]);
        if self.a.wide {
            let differing = k(SCRATCH_TRUTHS);
            self.a.emit(EVEX_Vpcmpd_kr_k1_zmm_zmmm512b32_imm8, &[differing, scratch, offsets.into(), Byte(4)]);
            self.a.emit(VEX_Kortestw_kr_kr, &[differing, differing]);
        } else {
            self.a.either(integer_codes(Integer::Xor), &[scratch, scratch, offsets.into()]);
            self.a.emit(VEX_Vptest_ymm_ymmm256, &[scratch, scratch]);
        }
        Some(self.a.jump(Jne_rel32_64))
    }

    /// Plain loads beat the gather instructions on most CPUs.
    fn collect(&mut self, result: u8, elements: Elements, bytes: u8, row: u8) {
        let (part, whole) = (xmm(SCRATCH[0]), self.a.vector(result));
        for quad in 0..self.graph.lanes / 4 {
            let mut source = part;
            for dword in (0..4).step_by(usize::from(bytes).div_ceil(4)) {
                let from = self.element(elements, collected_lane(bytes, row, 4 * quad + dword)).into();
                let insert = |position: usize| [part, part, from, Byte(position as u8)];
                if dword == 0 && bytes < 4 {
                    self.a.emit(VEX_Vpxor_xmm_xmm_xmmm128, &[part, part, part]);
                }
                match (bytes, dword) {
                    (1, _) => self.a.emit(VEX_Vpinsrb_xmm_xmm_r32m8_imm8, &insert(4 * dword)),
                    (2, _) => self.a.emit(VEX_Vpinsrw_xmm_xmm_r32m16_imm8, &insert(2 * dword)),
                    (4, 0) => self.a.emit(VEX_Vmovd_xmm_rm32, &[part, from]),
                    (4, _) => self.a.emit(VEX_Vpinsrd_xmm_xmm_rm32_imm8, &insert(dword)),
                    (8, 0) => self.a.emit(VEX_Vmovq_xmm_xmmm64, &[part, from]),
                    (8, _) => self.a.emit(VEX_Vmovhps_xmm_xmm_m64, &[part, part, from]),
                    _ => source = from,
                }
            }
            if quad == 0 {
                self.a.either([VEX_Vmovdqu_xmm_xmmm128, EVEX_Vmovdqu32_xmm_k1z_xmmm128], &[xmm(result), source]);
            } else {
                let codes = [VEX_Vinserti128_ymm_ymm_xmmm128_imm8, EVEX_Vinserti32x4_zmm_k1z_zmm_xmmm128_imm8];
                self.a.either(codes, &[whole, whole, source, Byte(quad as u8)]);
            }
        }
    }

    /// AVX2 stores whole dwords only.
    pub fn store(&mut self, address: Id, displacement: i32, bytes: u8, value: Id, mask: Id) {
        let (value, to) = (self.register(value), Address::Based(self.register(address), displacement));
        let (truths, from) = ((mask != Id::NONE).then(|| self.register(mask)), self.a.vector(value));
        let code = match bytes {
            1 => EVEX_Vpmovdb_xmmm128_k1z_zmm,
            2 => EVEX_Vpmovdw_ymmm256_k1z_zmm,
            _ => EVEX_Vmovdqu32_zmmm512_k1z_zmm,
        };
        match truths {
            _ if self.a.wide => self.a.masked(code, &[to.into(), from], truths.unwrap_or(0), false),
            Some(truths) => self.a.emit(VEX_Vpmaskmovd_m256_ymm_ymm, &[to.into(), ymm(truths), from]),
            None => self.a.store_vector(to, value),
        }
    }

    pub fn scatter(&mut self, base: Id, offsets: Id, displacement: i32, bytes: u8, rows: [Id; 4], mask: Id) {
        let (known, base) = (self.graph.as_word(mask), self.register(base));
        let (tested, elements) =
            (known.is_none().then(|| self.register(mask)), self.elements(base, offsets, displacement));
        let dwords = usize::from(bytes).div_ceil(4);
        let rows: Vec<Address> = rows[..dwords].iter().map(|&row| self.memory(row)).collect();
        let all = self.graph.all();
        let mut done = None;
        if known.is_none_or(|lanes| lanes == all.into())
            && let Some(scattered) = self.unless_contiguous(elements, bytes)
        {
            let partial = tested.map(|mask| {
                self.a.emit(Cmp_rm32_imm32, &[gpr(W32, mask), Operand::Immediate(W32, all as i32)]);
                self.a.jump(Jne_rel32_64)
            });
            let first = self.element(elements, 0);
            self.a.load_vector(SCRATCH[0], rows[0].into());
            self.a.store_vector(first, SCRATCH[0]);
            done = Some(self.a.jump(Jmp_rel32_64));
            partial.into_iter().chain([scattered]).for_each(|jump| self.a.land(jump));
        }
        for lane in (0..self.graph.lanes).filter(|lane| known.is_none_or(|lanes| lanes >> lane & 1 != 0)) {
            let inactive = tested.map(|mask| {
                self.a.emit(Test_rm32_imm32, &[gpr(W32, mask), Operand::Immediate(W32, 1 << lane)]);
                self.a.jump(Je_rel32_64)
            });
            let in_each_row = 4 / dwords;
            let from =
                rows[lane % 4 / in_each_row].plus(4 * (lane / 4 * 4 + lane % in_each_row * dwords) as i32).into();
            let to = self.element(elements, lane).into();
            let (load, store, loaded, stored) = match bytes {
                1 => (Mov_r32_rm32, Mov_rm8_r8, gpr(W32, RCX), Operand::Register(Register::CL)),
                2 => (Mov_r32_rm32, Mov_rm16_r16, gpr(W32, RCX), Operand::Register(Register::CX)),
                4 => (Mov_r32_rm32, Mov_rm32_r32, gpr(W32, RCX), gpr(W32, RCX)),
                8 => (Mov_r64_rm64, Mov_rm64_r64, gpr(W64, RCX), gpr(W64, RCX)),
                _ => (VEX_Vmovdqu_xmm_xmmm128, VEX_Vmovdqu_xmmm128_xmm, xmm(SCRATCH[0]), xmm(SCRATCH[0])),
            };
            self.a.emit(load, &[loaded, from]);
            self.a.emit(store, &[to, stored]);
            inactive.into_iter().for_each(|jump| self.a.land(jump));
        }
        done.into_iter().for_each(|done| self.a.land(done));
    }

    pub fn add(&mut self, address: Id, value: Id, atomic: bool) {
        let operands = [Address::Based(self.register(address), 0).into(), gpr(W32, self.register(value))];
        self.a.emit_with(Add_rm32_r32, &operands, |instruction| instruction.set_has_lock_prefix(atomic));
    }
}
