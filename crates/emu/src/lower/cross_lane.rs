//! Instructions and modifiers that reach into other lanes, or into other registers than those they name.

use wavetank_isa::{Extension, Field, Generation, Role};

use super::builder::{Masks, Value, constant, scalar_register, vector_register};
use super::operands::{DESTINATION, Type, Valu};
use super::{Builder, Result, UNKNOWN, Unsupported};
use crate::exec::{LaneUop, Shuffle};
use crate::ops::{compare, integer, scalar};
use crate::uop::Uop;
use crate::wave::{Sreg, Vreg};

impl Builder {
    /// A register that holds `pattern(lane)` in each lane.
    pub(super) fn lane_table(&mut self, pattern: impl Fn(u32) -> u32) -> Vreg {
        let register = self.temporaries(1);
        self.push(Uop::Fill(register, Box::new(std::array::from_fn(|lane| pattern(lane as u32)))));
        register
    }

    /// A shuffle of all lanes into a temporary, by lane numbers that may name any lane of the wave.
    pub(super) fn shuffle_of(&mut self, source: Vreg, selector: Vreg, readable: Sreg) -> Shuffle {
        let (result, group) = (self.temporaries(1), self.wave_size.lanes() as u8);
        Shuffle { result, source, selector, add: 0, shift: 0, group, readable, served: Sreg::SINK, mask: Sreg::ONES }
    }

    pub(super) fn shuffle(&mut self, shuffle: Shuffle) -> Value {
        self.push(Uop::Shuffle(shuffle));
        shuffle.result.into()
    }

    /// Each lane's copy of the lane that `pattern` names, active or not.
    pub(super) fn permuted(&mut self, value: Value, pattern: impl Fn(u32) -> u32) -> Value {
        let (source, selector) = (self.in_register(value), self.lane_table(pattern));
        let shuffle = self.shuffle_of(source, selector, Sreg::ONES);
        self.shuffle(shuffle)
    }
}

/// The lane that `lane` reads under a DPP16 control, unless that lies out of range.
fn dpp_source(generation: Generation, control: u32, lane: u32) -> Result<Option<u32>> {
    let (row, column, count) = (lane & !15, lane & 15, control & 15);
    Ok(match control {
        0x000..=0x0ff => Some(lane & !3 | control >> (2 * (lane & 3)) & 3),
        0x101..=0x10f => (column + count < 16).then(|| lane + count),
        0x111..=0x11f => (column >= count).then(|| lane - count),
        0x121..=0x12f => Some(row | column.wrapping_sub(count) & 15),
        // RDNA dropped the controls that cross rows. tinygrad's hardware tests expect this of one of them.
        0x142 if generation > Generation::Gfx9 => Some(row),
        0x130..=0x13f | 0x143 if generation > Generation::Gfx9 => return Err(Unsupported(Some("this DPP control"))),
        0x130 => (lane < 63).then(|| lane + 1),
        0x134 => Some((lane + 1) % 64),
        0x138 => lane.checked_sub(1),
        0x13c => Some((lane + 63) % 64),
        0x140 => Some(lane ^ 15),
        0x141 => Some(lane ^ 7),
        0x142 => row.checked_sub(1),
        0x143 => (lane > 31).then_some(31),
        0x150..=0x15f => Some(row | count),
        0x160..=0x16f => Some(lane ^ count),
        _ => return Err(Unsupported(Some("this DPP control"))),
    })
}

fn mask_of(test: impl Fn(u32) -> bool) -> u64 {
    (0..64).filter(|&lane| test(lane)).fold(0, |mask, lane| mask | 1 << lane)
}

impl Valu<'_> {
    /// Fetches the first source from other lanes, and narrows the lanes that the instruction writes.
    pub fn apply_dpp(&mut self) -> Result {
        let field = |field| self.instruction.field(field).unwrap_or(0) as u32;
        let (sources, enabled, reads_zero): (Vec<Option<u32>>, u64, bool) = match self.instruction.extension() {
            Some(Extension::Dpp8) => {
                let source = |lane: u32| Some(lane & !7 | field(Field::Dpp8) >> (3 * (lane & 7)) & 7);
                ((0..64).map(source).collect(), u64::MAX, true)
            }
            Some(Extension::Dpp16) => (
                (0..64)
                    .map(|lane| dpp_source(self.b.generation(), field(Field::DppCtrl), lane))
                    .collect::<Result<_>>()?,
                mask_of(|lane| {
                    field(Field::RowMask) >> (lane / 16) & field(Field::BankMask) >> (lane / 4 % 4) & 1 != 0
                }),
                field(Field::BoundCtrl) != 0,
            ),
            _ => return Ok(()),
        };
        let readable = if self.instruction.flag(Field::Fi) { Sreg::ONES } else { Sreg::EXEC };
        let in_range = mask_of(|lane| sources[lane as usize].is_some());
        let selector = self.b.lane_table(|lane| sources[lane as usize].unwrap_or(lane));
        let (operand, served) = (self.operand(0)?, self.b.scalar_temporary());
        let mut dwords = Vec::new();
        for dword in 0..operand.dwords.clamp(1, 2) {
            let shuffle = self.b.shuffle_of(vector_register(operand)?.plus(dword.into()), selector, readable);
            let mut value = self.b.shuffle(Shuffle { served, ..shuffle });
            if reads_zero && in_range != u64::MAX {
                let keep = self.b.lane_table(|lane| if in_range >> lane & 1 != 0 { u32::MAX } else { 0 });
                value = self.apply(&integer::AND, &[value, keep.into()]);
            }
            dwords.push(value);
        }
        self.shuffled = Some(Value::pair(dwords[0], dwords[dwords.len() - 1]));
        let written =
            self.b.scalar_value(scalar::AND_64, Sreg::EXEC, if reads_zero { enabled } else { enabled & in_range });
        self.b.active = if reads_zero { written } else { self.b.scalar_value(scalar::AND_64, written, served) };
        Ok(())
    }

    /// Gives whether the instruction is one of this module's.
    pub fn cross_lane(&mut self, stem: &str) -> Result<bool> {
        let scalar_result = || scalar_register(self.instruction.operand(Role::Sdst).ok_or(UNKNOWN)?);
        match stem {
            "readlane" => {
                let (result, source, lane) = (scalar_result()?, self.vector_source()?, self.scalar_source(1)?);
                self.b.push(Uop::Lane(LaneUop::Read { result, source, lane }));
            }
            "readfirstlane" => {
                let (result, source) = (scalar_result()?, self.vector_source()?);
                self.b.push(Uop::Lane(LaneUop::ReadFirst { result, source }));
            }
            "writelane" => {
                let (source, lane) = (self.scalar_source(0)?, self.scalar_source(1)?);
                self.b.push(Uop::Lane(LaneUop::Write {
                    result: vector_register(self.operand(DESTINATION)?)?,
                    source,
                    lane,
                }));
            }
            "permlane16" | "permlanex16" | "permlane16_var" | "permlanex16_var" => self.permlane16(stem)?,
            // It does nothing in a wave32.
            "permlane64" if self.b.is_wave64() => {
                let source = self.raw(0, false)?;
                let value = self.b.permuted(source, |lane| lane ^ 32);
                self.write_dwords(value)?;
            }
            "permlane64" => {}
            "swap" => self.swap()?,
            "swaprel" => self.swap_relative()?,
            "permlane16_swap" => self.swap_rows(16)?,
            "permlane32_swap" => self.swap_rows(32)?,
            "permlane_bcast" | "permlane_up" | "permlane_down" | "permlane_xor" => self.permlane_in_groups(stem)?,
            "permlane_idx_gen" => {
                let [index, width] = self.sources(Type::U32)?;
                let within = self.apply(&integer::SUB, &[width, constant(1)]);
                let lane = self.apply(&integer::BFI, &[within, index, Vreg::LANE.into()]);
                let value = self.apply(&integer::SHL, &[lane, constant(2)]);
                self.write_dwords(value)?;
            }
            _ if stem.starts_with("movrel") => {
                let value = self.bits(0, Type::U32)?;
                let (source, (source_index, result_index)) =
                    (self.b.in_register(value), self.b.relative_indices(stem)?);
                if self.b.active != Sreg::EXEC || (source_index != Sreg::ZERO && source.since(Vreg::VGPR).is_none()) {
                    return Err(Unsupported(Some("modifiers")));
                }
                let result = vector_register(self.operand(DESTINATION)?)?;
                self.b.push(Uop::Lane(LaneUop::MoveRelative { result, result_index, source, source_index }));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn vector_source(&mut self) -> Result<Vreg> {
        let value = self.raw(0, false)?;
        Ok(self.b.in_register(value))
    }

    fn scalar_source(&mut self, index: usize) -> Result<Sreg> {
        let value = self.b.uniform(self.operand(index)?)?;
        Ok(self.b.in_scalar_register(value))
    }

    /// Each lane reads a lane of its own row of 16, or of the neighbouring row. `op_sel` holds FI and BOUND_CTRL.
    fn permlane16(&mut self, stem: &str) -> Result {
        let mut column = self.raw(1, false)?;
        if !stem.ends_with("var") {
            let selects = Value::pair(column, self.raw(2, false)?);
            let shift = self.apply(&integer::SHL, &[Vreg::LANE.into(), constant(2)]);
            column = self.apply(&integer::SHR_64, &[selects, shift]).dword(0);
        }
        let row = self.b.lane_table(|lane| if stem.starts_with("permlanex") { lane ^ 16 } else { lane });
        let selector = self.apply(&integer::BFI, &[constant(15), column, row.into()]);
        let (source, selector, served) =
            (self.vector_source()?, self.b.in_register(selector), self.b.scalar_temporary());
        let shuffle =
            self.b.shuffle_of(source, selector, if self.bit(Field::OpSel, 0) { Sreg::ONES } else { Sreg::EXEC });
        let value = self.b.shuffle(Shuffle { served, ..shuffle });
        if !self.bit(Field::OpSel, 1) {
            self.b.active = self.b.scalar_value(scalar::AND_64, Sreg::EXEC, served);
        }
        self.write_dwords(value)
    }

    /// Each lane reads one of its own group, whose size is the third source. Where there is none, it reads itself.
    fn permlane_in_groups(&mut self, stem: &str) -> Result {
        let ([value, amount, width], own) = (self.sources(Type::U32)?, Value::from(Vreg::LANE));
        let within = self.apply(&integer::SUB, &[width, constant(1)]);
        let steps = self.apply(&integer::MIN_U, &[amount, constant(32)]);
        let wanted = match stem {
            "permlane_bcast" => self.apply(&integer::BFI, &[within, amount, own]),
            "permlane_up" => self.apply(&integer::SUB, &[own, steps]),
            "permlane_down" => self.apply(&integer::ADD, &[own, steps]),
            _ => self.apply(&integer::XOR, &[own, steps]),
        };
        // As with `__shfl_xor`, an earlier group may be read.
        let distance = if stem == "permlane_xor" {
            let first = self.apply(&integer::BFI, &[within, constant(0), own]);
            let raised = self.apply(&integer::MAX_U, &[wanted, first]);
            self.apply(&integer::SUB, &[raised, first])
        } else {
            self.apply(&integer::XOR, &[wanted, own])
        };
        let flags = self.b.scalar_temporary();
        self.b.apply_with(&compare::LT_U, &[distance, width], Masks { flags, ..Masks::NONE });
        let selector = self.b.apply_with(&integer::SELECT, &[own, wanted], Masks { carry: flags, ..Masks::NONE });
        let (source, selector) = (self.b.in_register(value), self.b.in_register(selector));
        let shuffle = self.b.shuffle_of(source, selector, Sreg::ONES);
        let value = self.b.shuffle(shuffle);
        self.write_dwords(value)
    }

    /// The odd rows of the destination change places with the even rows of the source.
    fn swap_rows(&mut self, row: u32) -> Result {
        let [source, destination] = [vector_register(self.operand(0)?)?, vector_register(self.operand(DESTINATION)?)?];
        let [for_destination, for_source] =
            [source, destination].map(|register| self.b.permuted(register.into(), |lane| lane ^ row));
        let odd = mask_of(|lane| lane & row != 0);
        for (register, value, rows) in [(destination, for_destination, odd), (source, for_source, !odd)] {
            let lanes = self.b.scalar_value(scalar::AND_64, Sreg::EXEC, rows);
            self.b.copy(register, value, lanes);
        }
        Ok(())
    }

    fn swap_relative(&mut self) -> Result {
        let (source_index, result_index) = self.b.relative_indices("movrelsd_2")?;
        let (source, result) = (vector_register(self.operand(0)?)?, vector_register(self.operand(DESTINATION)?)?);
        let [source, result, spare] =
            [(source, source_index), (result, result_index), (self.b.temporaries(1), Sreg::ZERO)];
        for ((result, result_index), (source, source_index)) in [(spare, result), (result, source), (source, spare)] {
            self.b.push(Uop::Lane(LaneUop::MoveRelative { result, result_index, source, source_index }));
        }
        Ok(())
    }

    fn swap(&mut self) -> Result {
        let [first, second] = [vector_register(self.operand(0)?)?, vector_register(self.operand(DESTINATION)?)?];
        if self.instruction.mnemonic().ends_with("b32") {
            self.b.write(first, second.into());
            self.b.write(second, first.into());
            return Ok(());
        }
        let halves = [self.bits(0, Type::B16)?, self.bits(DESTINATION, Type::B16)?].map(|half| self.b.snapshot(half));
        for (register, index, half) in [(first, 0, halves[1]), (second, DESTINATION, halves[0])] {
            let offset = 16 * u32::from(self.is_high(index)?);
            let inputs = [register.into(), half.into(), constant(offset), constant(0xffff << offset)];
            // Both halves may lie in one register, so the second write must see the first.
            let merged = self.apply(&integer::INSERT, &inputs);
            self.b.copy(register, merged, Sreg::EXEC);
        }
        Ok(())
    }
}
