//! Machine code for the nodes that compute vectors and truths. AVX2 keeps truths in vectors, as lanes of all ones.

use iced_x86::Code::{self, *};

use super::allocate::Allocator;
use super::assembler::Operand::Byte;
use super::assembler::{Operand, RAX, SCRATCH, gpr, k, xmm, ymm};
use crate::jit::ir::Width::{W32, W64};
use crate::jit::ir::{Binary, Comparison, Id, Integer, Node, Op, Unary};

const MIN_U: [Code; 2] = [VEX_Vpminud_ymm_ymm_ymmm256, EVEX_Vpminud_zmm_k1z_zmm_zmmm512b32];
const SHUFFLE: [Code; 2] = [VEX_Vshufps_ymm_ymm_ymmm256_imm8, EVEX_Vshufps_zmm_k1z_zmm_zmmm512b32_imm8];
pub const BROADCAST: [Code; 2] = [VEX_Vpbroadcastd_ymm_xmmm32, EVEX_Vpbroadcastd_zmm_k1z_xmmm32];

pub fn integer_codes(op: Integer) -> [Code; 2] {
    match op {
        Integer::Add => [VEX_Vpaddd_ymm_ymm_ymmm256, EVEX_Vpaddd_zmm_k1z_zmm_zmmm512b32],
        Integer::Sub => [VEX_Vpsubd_ymm_ymm_ymmm256, EVEX_Vpsubd_zmm_k1z_zmm_zmmm512b32],
        Integer::Mul => [VEX_Vpmulld_ymm_ymm_ymmm256, EVEX_Vpmulld_zmm_k1z_zmm_zmmm512b32],
        Integer::And => [VEX_Vpand_ymm_ymm_ymmm256, EVEX_Vpandd_zmm_k1z_zmm_zmmm512b32],
        Integer::Or => [VEX_Vpor_ymm_ymm_ymmm256, EVEX_Vpord_zmm_k1z_zmm_zmmm512b32],
        Integer::Xor => [VEX_Vpxor_ymm_ymm_ymmm256, EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32],
        Integer::AndNot => [VEX_Vpandn_ymm_ymm_ymmm256, EVEX_Vpandnd_zmm_k1z_zmm_zmmm512b32],
        Integer::Shl => [VEX_Vpsllvd_ymm_ymm_ymmm256, EVEX_Vpsllvd_zmm_k1z_zmm_zmmm512b32],
        Integer::Shr => [VEX_Vpsrlvd_ymm_ymm_ymmm256, EVEX_Vpsrlvd_zmm_k1z_zmm_zmmm512b32],
        Integer::Sar => [VEX_Vpsravd_ymm_ymm_ymmm256, EVEX_Vpsravd_zmm_k1z_zmm_zmmm512b32],
    }
}

fn binary_codes(op: Binary) -> [Code; 2] {
    match op {
        Binary::MinU => MIN_U,
        Binary::MaxU => [VEX_Vpmaxud_ymm_ymm_ymmm256, EVEX_Vpmaxud_zmm_k1z_zmm_zmmm512b32],
        Binary::MinI => [VEX_Vpminsd_ymm_ymm_ymmm256, EVEX_Vpminsd_zmm_k1z_zmm_zmmm512b32],
        Binary::MaxI => [VEX_Vpmaxsd_ymm_ymm_ymmm256, EVEX_Vpmaxsd_zmm_k1z_zmm_zmmm512b32],
        Binary::MulEven => [VEX_Vpmuludq_ymm_ymm_ymmm256, EVEX_Vpmuludq_zmm_k1z_zmm_zmmm512b64],
        Binary::AddF32 => [VEX_Vaddps_ymm_ymm_ymmm256, EVEX_Vaddps_zmm_k1z_zmm_zmmm512b32_er],
        Binary::SubF32 => [VEX_Vsubps_ymm_ymm_ymmm256, EVEX_Vsubps_zmm_k1z_zmm_zmmm512b32_er],
        Binary::MulF32 => [VEX_Vmulps_ymm_ymm_ymmm256, EVEX_Vmulps_zmm_k1z_zmm_zmmm512b32_er],
        Binary::DivF32 => [VEX_Vdivps_ymm_ymm_ymmm256, EVEX_Vdivps_zmm_k1z_zmm_zmmm512b32_er],
        Binary::AddF64 => [VEX_Vaddpd_ymm_ymm_ymmm256, EVEX_Vaddpd_zmm_k1z_zmm_zmmm512b64_er],
        Binary::MulF64 => [VEX_Vmulpd_ymm_ymm_ymmm256, EVEX_Vmulpd_zmm_k1z_zmm_zmmm512b64_er],
        Binary::DivF64 => [VEX_Vdivpd_ymm_ymm_ymmm256, EVEX_Vdivpd_zmm_k1z_zmm_zmmm512b64_er],
        Binary::Permute => [VEX_Vpermd_ymm_ymm_ymmm256, EVEX_Vpermd_zmm_k1z_zmm_zmmm512b32],
        Binary::ZipLow => [VEX_Vpunpckldq_ymm_ymm_ymmm256, EVEX_Vpunpckldq_zmm_k1z_zmm_zmmm512b32],
        Binary::ZipHigh => [VEX_Vpunpckhdq_ymm_ymm_ymmm256, EVEX_Vpunpckhdq_zmm_k1z_zmm_zmmm512b32],
        Binary::ZipLow64 => [VEX_Vpunpcklqdq_ymm_ymm_ymmm256, EVEX_Vpunpcklqdq_zmm_k1z_zmm_zmmm512b64],
        Binary::ZipHigh64 => [VEX_Vpunpckhqdq_ymm_ymm_ymmm256, EVEX_Vpunpckhqdq_zmm_k1z_zmm_zmmm512b64],
        Binary::Evens | Binary::Odds => SHUFFLE,
    }
}

impl Allocator<'_> {
    /// Emits `result = a op b`, with an immediate if the instruction has one.
    fn three(&mut self, id: Id, codes: [Code; 2], [a, b]: [Id; 2], immediate: Option<u8>) {
        // What is in a register already must not make way for the other.
        if self.held_in(b).is_some() {
            self.register(b);
        }
        let (a, b, result) = (self.vector(a), self.vector_or_memory(b), self.result(id));
        let result = if self.bank(id) == super::Bank::Opmask { k(result) } else { self.a.vector(result) };
        let operands = [result, a, b, Byte(immediate.unwrap_or(0))];
        self.a.either(codes, &operands[..3 + usize::from(immediate.is_some())]);
    }

    fn two(&mut self, id: Id, codes: [Code; 2], a: Id, immediate: Option<u8>) {
        let (a, result) = (self.vector(a), self.result(id));
        let operands = [self.a.vector(result), a, Byte(immediate.unwrap_or(0))];
        self.a.either(codes, &operands[..2 + usize::from(immediate.is_some())]);
    }

    pub fn compute_vector(&mut self, id: Id) {
        let Node { op, arguments: [a, b, c] } = self.graph[id];
        match op {
            Op::Splat => self.splat(id, a),
            Op::Integer(op) => match (op, self.graph.as_uniform(b).map(|count| count.min(32) as u8)) {
                (Integer::Shl, count @ Some(_)) => {
                    self.two(id, [VEX_Vpslld_ymm_ymm_imm8, EVEX_Vpslld_zmm_k1z_zmmm512b32_imm8], a, count);
                }
                (Integer::Shr, count @ Some(_)) => {
                    self.two(id, [VEX_Vpsrld_ymm_ymm_imm8, EVEX_Vpsrld_zmm_k1z_zmmm512b32_imm8], a, count);
                }
                (Integer::Sar, count @ Some(_)) => {
                    self.two(id, [VEX_Vpsrad_ymm_ymm_imm8, EVEX_Vpsrad_zmm_k1z_zmmm512b32_imm8], a, count);
                }
                _ if op.commutes() && self.held_in(a).is_none() => self.three(id, integer_codes(op), [b, a], None),
                _ => self.three(id, integer_codes(op), [a, b], None),
            },
            Op::Binary(op @ Binary::Evens) => self.three(id, binary_codes(op), [a, b], Some(0x88)),
            Op::Binary(op @ Binary::Odds) => self.three(id, binary_codes(op), [a, b], Some(0xdd)),
            // Which NaN comes out depends on the order of the operands.
            Op::Binary(op) => self.three(id, binary_codes(op), [a, b], None),
            Op::Unary(op) => self.unary_vector(id, op, a),
            Op::Fma(width) => {
                let (a, b, sum) = (self.vector(a), self.vector_or_memory(b), self.result_over(id, c));
                let codes = match width {
                    W32 => [VEX_Vfmadd231ps_ymm_ymm_ymmm256, EVEX_Vfmadd231ps_zmm_k1z_zmm_zmmm512b32_er],
                    W64 => [VEX_Vfmadd231pd_ymm_ymm_ymmm256, EVEX_Vfmadd231pd_zmm_k1z_zmm_zmmm512b64_er],
                };
                self.a.either(codes, &[self.a.vector(sum), a, b]);
            }
            Op::Select => {
                let (truths, no, yes) = (self.register(a), self.vector(c), self.vector_or_memory(b));
                let result = self.result(id);
                let result = self.a.vector(result);
                if self.a.wide {
                    self.a.masked(EVEX_Vpblendmd_zmm_k1z_zmm_zmmm512b32, &[result, no, yes], truths, false);
                } else {
                    self.a.emit(VEX_Vblendvps_ymm_ymm_ymmm256_ymm, &[result, no, yes, ymm(truths)]);
                }
            }
            _ => self.load_node(id),
        }
    }

    fn splat(&mut self, id: Id, scalar: Id) {
        if let Some(place) = self.stored_in(scalar) {
            let result = self.result(id);
            return self.a.either(BROADCAST, &[self.a.vector(result), place.address.into()]);
        }
        let (scalar, result) = (self.register(scalar), self.result(id));
        self.broadcast(result, scalar);
    }

    fn broadcast(&mut self, vector: u8, scalar: u8) {
        if self.a.wide {
            self.a.emit(EVEX_Vpbroadcastd_zmm_k1z_r32, &[self.a.vector(vector), gpr(W32, scalar)]);
        } else {
            self.a.emit(VEX_Vmovd_xmm_rm32, &[xmm(vector), gpr(W32, scalar)]);
            self.a.either(BROADCAST, &[ymm(vector), xmm(vector)]);
        }
    }

    fn unary_vector(&mut self, id: Id, op: Unary, a: Id) {
        let half = if self.a.wide { ymm(SCRATCH[0]) } else { xmm(SCRATCH[0]) };
        let codes = match op {
            Unary::SqrtF32 => [VEX_Vsqrtps_ymm_ymmm256, EVEX_Vsqrtps_zmm_k1z_zmmm512b32_er],
            Unary::SqrtF64 => [VEX_Vsqrtpd_ymm_ymmm256, EVEX_Vsqrtpd_zmm_k1z_zmmm512b64_er],
            Unary::I32ToF32 => [VEX_Vcvtdq2ps_ymm_ymmm256, EVEX_Vcvtdq2ps_zmm_k1z_zmmm512b32_er],
            Unary::F32ToI32 => [VEX_Vcvttps2dq_ymm_ymmm256, EVEX_Vcvttps2dq_zmm_k1z_zmmm512b32_sae],
            Unary::Round(direction) => {
                let codes = [VEX_Vroundps_ymm_ymmm256_imm8, EVEX_Vrndscaleps_zmm_k1z_zmmm512b32_imm8_sae];
                return self.two(id, codes, a, Some(direction));
            }
            Unary::F16ToF32 => {
                let (a, result) = (self.register(a), self.result(id));
                self.pack_halves(a);
                let codes = [VEX_Vcvtph2ps_ymm_xmmm128, EVEX_Vcvtph2ps_zmm_k1z_ymmm256_sae];
                return self.a.either(codes, &[self.a.vector(result), half]);
            }
            Unary::F32ToF16 => {
                let (a, result) = (self.vector(a), self.result(id));
                let codes = [VEX_Vcvtps2ph_xmmm128_ymm_imm8, EVEX_Vcvtps2ph_ymmm256_k1z_zmm_imm8_sae];
                self.a.either(codes, &[half, a, Byte(0)]);
                let codes = [VEX_Vpmovzxwd_ymm_xmmm128, EVEX_Vpmovzxwd_zmm_k1z_ymmm256];
                return self.a.either(codes, &[self.a.vector(result), half]);
            }
        };
        self.two(id, codes, a, None);
    }

    /// Puts the low halves of a vector's lanes side by side in the first scratch vector.
    fn pack_halves(&mut self, vector: u8) {
        let [packed, upper] = SCRATCH;
        if self.a.wide {
            return self.a.emit(EVEX_Vpmovdw_ymmm256_k1z_zmm, &[ymm(packed), self.a.vector(vector)]);
        }
        let low = self.a.constant([0xffff; _]);
        self.a.either(integer_codes(Integer::And), &[ymm(packed), ymm(vector), low.into()]);
        self.a.emit(VEX_Vextracti128_xmmm128_ymm_imm8, &[xmm(upper), ymm(packed), Byte(1)]);
        self.a.emit(VEX_Vpackusdw_xmm_xmm_xmmm128, &[xmm(packed), xmm(packed), xmm(upper)]);
    }

    pub fn compute_truths(&mut self, id: Id) {
        let Node { op, arguments: [a, b, _] } = self.graph[id];
        match op {
            Op::Compare(comparison) => self.comparison(id, comparison, a, b),
            Op::Truths(first) => self.truths(id, a, first),
            Op::Logic(op) if self.a.wide => {
                let code = match op {
                    Integer::And => VEX_Kandw_kr_kr_kr,
                    Integer::Or => VEX_Korw_kr_kr_kr,
                    Integer::Xor => VEX_Kxorw_kr_kr_kr,
                    _ => VEX_Kandnw_kr_kr_kr,
                };
                let (a, b, result) = (self.register(a), self.register(b), self.result(id));
                self.a.emit(code, &[k(result), k(a), k(b)]);
            }
            Op::Logic(op) => self.three(id, integer_codes(op), [a, b], None),
            _ => {
                let (a, result) = (self.register(a), self.result(id));
                if self.a.wide { self.a.emit(VEX_Knotw_kr_kr, &[k(result), k(a)]) } else { self.invert(result, a) }
            }
        }
    }

    fn invert(&mut self, result: u8, vector: u8) {
        let ones = self.a.constant([u32::MAX; _]);
        self.a.either(integer_codes(Integer::Xor), &[ymm(result), ymm(vector), ones.into()]);
    }

    fn comparison(&mut self, id: Id, comparison: Comparison, a: Id, b: Id) {
        const FLOAT: [Code; 2] = [VEX_Vcmpps_ymm_ymm_ymmm256_imm8, EVEX_Vcmpps_kr_k1_zmm_zmmm512b32_imm8_sae];
        const EQUAL: [Code; 2] = [VEX_Vpcmpeqd_ymm_ymm_ymmm256, EVEX_Vpcmpeqd_kr_k1_zmm_zmmm512b32];
        const GREATER: [Code; 2] = [VEX_Vpcmpgtd_ymm_ymm_ymmm256, EVEX_Vpcmpgtd_kr_k1_zmm_zmmm512b32];
        match comparison {
            Comparison::Eq => self.three(id, EQUAL, [a, b], None),
            Comparison::LtI => self.three(id, GREATER, [b, a], None),
            Comparison::LtU if self.a.wide => {
                self.three(id, [EVEX_Vpcmpud_kr_k1_zmm_zmmm512b32_imm8; 2], [a, b], Some(1))
            }
            Comparison::LtU => {
                let (b, a, result) = (self.vector(b), self.vector_or_memory(a), self.result(id));
                let least = ymm(SCRATCH[0]);
                self.a.either(MIN_U, &[least, b, a]);
                self.a.either(EQUAL, &[least, least, b]);
                self.invert(result, SCRATCH[0]);
            }
            Comparison::EqF32 => self.three(id, FLOAT, [a, b], Some(0)),
            Comparison::LtF32 => self.three(id, FLOAT, [a, b], Some(1)),
            Comparison::LeF32 => self.three(id, FLOAT, [a, b], Some(2)),
        }
    }

    fn truths(&mut self, id: Id, mask: Id, first: u8) {
        let (mut mask, result) = (self.register(mask), self.result(id));
        let shift = if self.a.wide { first } else { first & 32 };
        if shift != 0 {
            self.a.emit(VEX_Rorx_r64_rm64_imm8, &[gpr(W64, RAX), gpr(W64, mask), Byte(shift)]);
            mask = RAX;
        }
        if self.a.wide {
            return self.a.emit(VEX_Kmovw_kr_r32, &[k(result), gpr(W32, mask)]);
        }
        let bits: Operand = self.a.constant(self.graph.each_lane(|lane| 1 << (usize::from(first & 31) + lane))).into();
        self.broadcast(result, mask);
        self.a.either(integer_codes(Integer::And), &[ymm(result), ymm(result), bits]);
        self.a.emit(VEX_Vpcmpeqd_ymm_ymm_ymmm256, &[ymm(result), ymm(result), bits]);
    }
}
