//! `.amdhsa_kernel`: the directives that make a kernel descriptor.
//!
//! Names and defaults are those of LLVM's "User Guide for AMDGPU Backend", section "AMDHSA Kernel Assembler Directives".

use std::ops::{Range, RangeInclusive};

use object::elf;
use wavetank_isa::parse::{Cursor, Expression, Result, SyntaxError};
use wavetank_isa::{Family, Generation, Processor, Setting, WaveSize};

use super::Assembler;
use super::line::Line;
use super::unit::{Fixup, Patch};
use crate::KernelDescriptor;
use crate::symbol::DESCRIPTOR_SUFFIX;
use crate::write::Contents;

const PREFIX: &str = ".amdhsa_";
/// Where a descriptor holds the distance to its kernel's code.
const ENTRY_OFFSET: u64 = 16;

/// One directive: its name after the prefix, the processors that have it, and where its value goes.
struct Directive {
    name: &'static str,
    exists: fn(Processor) -> bool,
    /// The accessor of its field, its lowest bit there and its largest value. The others take a calculation.
    place: Option<(&'static str, u32, u32)>,
    default: u32,
}

const fn calculated(name: &'static str) -> Directive {
    Directive { name, exists: |_| true, place: None, default: 0 }
}

const fn part(name: &'static str, field: &'static str, low: u32, largest: u32) -> Directive {
    Directive { place: Some((field, low, largest)), ..calculated(name) }
}

const fn whole(name: &'static str, field: &'static str) -> Directive {
    part(name, field, 0, u32::MAX)
}

impl Directive {
    const fn on(self, exists: fn(Processor) -> bool) -> Self {
        Self { exists, ..self }
    }

    const fn or(self, default: u32) -> Self {
        Self { default, ..self }
    }
}

fn sets_up_scratch(processor: Processor) -> bool {
    !processor.capabilities().architected_flat_scratch
}

fn is_unified(processor: Processor) -> bool {
    processor.capabilities().unified_register_file
}

fn after_gfx9(processor: Processor) -> bool {
    processor.generation() > Generation::Gfx9
}

fn before_gfx12(processor: Processor) -> bool {
    processor.generation() < Generation::Gfx12
}

const DIRECTIVES: &[Directive] = &[
    calculated("group_segment_fixed_size"),
    calculated("private_segment_fixed_size"),
    calculated("kernarg_size"),
    calculated("user_sgpr_count"),
    part("user_sgpr_private_segment_buffer", "user_sgpr_enables", 0, 1).on(sets_up_scratch),
    part("user_sgpr_dispatch_ptr", "user_sgpr_enables", 1, 1),
    part("user_sgpr_queue_ptr", "user_sgpr_enables", 2, 1),
    part("user_sgpr_kernarg_segment_ptr", "user_sgpr_enables", 3, 1),
    part("user_sgpr_dispatch_id", "user_sgpr_enables", 4, 1),
    part("user_sgpr_flat_scratch_init", "user_sgpr_enables", 5, 1).on(sets_up_scratch),
    part("user_sgpr_private_segment_size", "user_sgpr_enables", 6, 1),
    whole("user_sgpr_kernarg_preload_length", "kernarg_preload_length").on(|own| own.capabilities().kernarg_preload),
    whole("user_sgpr_kernarg_preload_offset", "kernarg_preload_offset").on(|own| own.capabilities().kernarg_preload),
    calculated("wavefront_size32").on(after_gfx9),
    whole("uses_dynamic_stack", "uses_dynamic_stack"),
    whole("system_sgpr_private_segment_wavefront_offset", "enable_private_segment").on(sets_up_scratch),
    whole("enable_private_segment", "enable_private_segment").on(|own| !sets_up_scratch(own)),
    whole("system_sgpr_workgroup_id_x", "enable_sgpr_workgroup_id_x").or(1),
    whole("system_sgpr_workgroup_id_y", "enable_sgpr_workgroup_id_y"),
    whole("system_sgpr_workgroup_id_z", "enable_sgpr_workgroup_id_z"),
    whole("system_sgpr_workgroup_info", "enable_sgpr_workgroup_info"),
    whole("system_vgpr_workitem_id", "enable_vgpr_workitem_id"),
    calculated("next_free_vgpr"),
    calculated("next_free_sgpr"),
    calculated("accum_offset").on(is_unified),
    calculated("reserve_vcc"),
    calculated("reserve_flat_scratch").on(sets_up_scratch),
    calculated("reserve_xnack_mask"),
    part("float_round_mode_32", "float_mode", 0, 3),
    part("float_round_mode_16_64", "float_mode", 2, 3),
    part("float_denorm_mode_32", "float_mode", 4, 3),
    part("float_denorm_mode_16_64", "float_mode", 6, 3).or(3),
    whole("dx10_clamp", "enable_dx10_clamp").on(before_gfx12).or(1),
    whole("ieee_mode", "enable_ieee_mode").on(before_gfx12).or(1),
    whole("round_robin_scheduling", "workgroup_round_robin").on(|own| !before_gfx12(own)),
    whole("fp16_overflow", "fp16_ovfl"),
    whole("tg_split", "tg_split").on(is_unified),
    whole("workgroup_processor_mode", "wgp_mode").on(|own| after_gfx9(own) && own.family() != Family::Gfx1250).or(1),
    whole("memory_ordered", "mem_ordered").on(after_gfx9).or(1),
    whole("forward_progress", "fwd_progress").on(after_gfx9).or(1),
    whole("shared_vgpr_count", "shared_vgpr_count").on(|own| after_gfx9(own) && before_gfx12(own)),
    part("inst_pref_size", "inst_pref_size", 0, 63).on(|own| own.generation() == Generation::Gfx11),
    whole("inst_pref_size", "inst_pref_size").on(|own| !before_gfx12(own)),
    whole("named_barrier_count", "named_barrier_count").on(|own| own.family() == Family::Gfx1250),
    part("exception_fp_ieee_invalid_op", "enable_exceptions", 0, 1),
    part("exception_fp_denorm_src", "enable_exceptions", 1, 1),
    part("exception_fp_ieee_div_zero", "enable_exceptions", 2, 1),
    part("exception_fp_ieee_overflow", "enable_exceptions", 3, 1),
    part("exception_fp_ieee_underflow", "enable_exceptions", 4, 1),
    part("exception_fp_ieee_inexact", "enable_exceptions", 5, 1),
    part("exception_int_div_zero", "enable_exceptions", 6, 1),
];

struct Given {
    name: &'static str,
    value: Expression,
    line: Line,
    span: Range<usize>,
}

/// A descriptor whose values may not be known before the source ends.
pub struct Kernel {
    pub name: String,
    pub line: Line,
    section: usize,
    offset: u64,
    given: Vec<Given>,
}

type Located<T> = std::result::Result<T, (Line, SyntaxError)>;

impl Assembler<'_> {
    /// Reads the directive at `start`.
    pub(super) fn kernel(&mut self, line: &Line, start: Cursor<'_>, cursor: &mut Cursor<'_>) -> Result<()> {
        let (word, processor) = (start.peek_word(), self.unit.target.processor);
        let fail = |message: String| Err(SyntaxError::new(start.token(), message));
        let open = self.kernels.last_mut().filter(|_| self.in_kernel);
        let kernel = match (word, open) {
            (".amdhsa_kernel", Some(open)) => return fail(format!("`{}` has no `.end_amdhsa_kernel`", open.name)),
            (".amdhsa_kernel", None) => return self.begin_kernel(line, cursor),
            (_, None) => return fail("this must be between `.amdhsa_kernel` and `.end_amdhsa_kernel`".into()),
            (_, Some(kernel)) => kernel,
        };
        let Some(name) = word.strip_prefix(PREFIX) else {
            self.in_kernel = false;
            return Ok(());
        };
        let own = DIRECTIVES.iter().filter(|directive| (directive.exists)(processor));
        match own.clone().find(|directive| directive.name == name) {
            Some(_) if kernel.given.iter().any(|given| given.name == name) => fail("this is given twice".into()),
            Some(&Directive { name, .. }) => {
                let at = cursor.position();
                let value = cursor.expression(&mut self.unit)?;
                kernel.given.push(Given { name, value, line: line.clone(), span: cursor.since(at) });
                Ok(())
            }
            None if DIRECTIVES.iter().any(|directive| directive.name == name) => {
                fail(format!("{processor} has no `{word}`"))
            }
            None => Err(start.unknown("directive", own.map(|directive| format!("{PREFIX}{}", directive.name)))),
        }
    }

    fn begin_kernel(&mut self, line: &Line, cursor: &mut Cursor<'_>) -> Result<()> {
        let (span, name) = (cursor.token(), cursor.name()?.to_owned());
        if matches!(self.unit.sections[self.unit.current].contents, Contents::Zeros | Contents::Other) {
            return Err(SyntaxError::new(line.span(), "a descriptor belongs in `.rodata`"));
        }
        self.align(line, KernelDescriptor::SIZE as u64, None, u64::MAX)?;
        let (section, offset) = self.unit.position();
        let descriptor = format!("{name}{DESCRIPTOR_SUFFIX}");
        self.unit.define_label(&descriptor).map_err(|cause| SyntaxError::new(span.clone(), cause))?;
        self.sizes.insert(self.unit.id(&descriptor), (Expression::Number(KernelDescriptor::SIZE as i64), line.clone()));
        self.emit(line, &[0], KernelDescriptor::SIZE as u64)?;
        let (expression, patch) = (Expression::Relative(self.unit.id(&name), 0), Patch::Distance(ENTRY_OFFSET as i64));
        self.unit.fixups.push(Fixup {
            section,
            offset: offset + ENTRY_OFFSET,
            patch,
            expression,
            line: line.clone(),
            span,
        });
        self.kernels.push(Kernel { name, line: line.clone(), section, offset, given: Vec::new() });
        self.in_kernel = true;
        Ok(())
    }

    /// Writes a descriptor, and gives its symbol the standing of the kernel's.
    pub(super) fn finish_kernel(&mut self, kernel: &Kernel) {
        let code = self.unit.named(&kernel.name);
        let (binding, visibility) = (code.binding, code.visibility);
        if visibility == elf::STV_DEFAULT {
            code.visibility = elf::STV_PROTECTED;
        }
        let symbol = self.unit.named(&format!("{}{DESCRIPTOR_SUFFIX}", kernel.name));
        (symbol.kind, symbol.binding, symbol.visibility) = (elf::STT_OBJECT, binding, visibility);
        if binding == elf::STB_LOCAL {
            let message = format!("without `.globl {}`, AMD's runtime will not find this kernel", kernel.name);
            self.warn(&kernel.line, SyntaxError::new(kernel.line.span(), message));
        }
        match self.descriptor(kernel) {
            Ok(descriptor) => self.unit.sections[kernel.section].data[kernel.offset as usize..]
                [..KernelDescriptor::SIZE]
                .copy_from_slice(&descriptor.to_bytes()),
            Err((line, error)) => self.report(&line, Err(error)),
        }
    }

    /// The value of a directive, if it was given.
    fn given(&mut self, kernel: &Kernel, name: &str, range: RangeInclusive<u32>) -> Located<Option<u32>> {
        let Some(given) = kernel.given.iter().find(|given| given.name == name) else { return Ok(None) };
        let message = match self.unit.resolve(&given.value) {
            Ok(Expression::Number(value)) => match u32::try_from(value) {
                Ok(value) if range.contains(&value) => return Ok(Some(value)),
                _ => format!("{value} is out of range: expected {} to {}", range.start(), range.end()),
            },
            Ok(_) => "expected a number, not an address".to_owned(),
            Err(unknown) => self.unit.explain(unknown),
        };
        Err((given.line.clone(), SyntaxError::new(given.span.clone(), message)))
    }

    fn required(&mut self, kernel: &Kernel, name: &str, range: RangeInclusive<u32>) -> Located<u32> {
        let missing = || SyntaxError::new(kernel.line.span(), format!("this kernel needs `{PREFIX}{name}`"));
        self.given(kernel, name, range)?.ok_or_else(|| (kernel.line.clone(), missing()))
    }

    fn descriptor(&mut self, kernel: &Kernel) -> Located<KernelDescriptor> {
        let target = self.unit.target;
        let (processor, has) = (target.processor, target.processor.capabilities());
        let mut size = |name, most| self.given(kernel, name, 0..=most).map(Option::unwrap_or_default);
        let mut descriptor = KernelDescriptor {
            group_segment_fixed_size: size("group_segment_fixed_size", u32::MAX)?,
            private_segment_fixed_size: size("private_segment_fixed_size", u32::MAX)?,
            kernarg_size: size("kernarg_size", u32::MAX)?,
            ..KernelDescriptor::default()
        };
        for directive in DIRECTIVES.iter().filter(|directive| (directive.exists)(processor)) {
            let Some((field, low, largest)) = directive.place else { continue };
            let value = self.given(kernel, directive.name, 0..=largest.min(KernelDescriptor::largest(field)))?;
            descriptor.add(field, value.unwrap_or(directive.default) << low);
        }

        let sizes = self.wave_sizes.iter().map(|&size| u32::from(size == WaveSize::Wave32));
        let (least, most) = (sizes.clone().min().unwrap_or(0), sizes.max().unwrap_or(0));
        descriptor
            .add("enable_wavefront_size32", self.given(kernel, "wavefront_size32", least..=most)?.unwrap_or(most));

        let preloaded = 4 * (descriptor.kernarg_preload_offset() + descriptor.kernarg_preload_length());
        if descriptor.kernarg_preload_length() > 0 && (1..preloaded).contains(&descriptor.kernarg_size) {
            let message = format!("this kernel preloads up to byte {preloaded}, past its `{PREFIX}kernarg_size`");
            return Err((kernel.line.clone(), SyntaxError::new(kernel.line.span(), message)));
        }
        let implied = descriptor.first_preload_sgpr() + descriptor.kernarg_preload_length();
        let most = if processor.family() == Family::Gfx1250 { 32 } else { 31 };
        let user_sgprs = self.given(kernel, "user_sgpr_count", implied..=most)?.unwrap_or(implied);
        if user_sgprs > most {
            let message = format!("this kernel asks for {user_sgprs} user SGPRs, and there can be {most}");
            return Err((kernel.line.clone(), SyntaxError::new(kernel.line.span(), message)));
        }
        descriptor.add("user_sgpr_count", user_sgprs);

        let vgprs = self.required(kernel, "next_free_vgpr", 0..=has.addressable_vgprs)?.max(1);
        let granule = processor.vgpr_encoding_granule(descriptor.wave_size());
        descriptor.add("granulated_workitem_vgpr_count", vgprs.div_ceil(granule) - 1);
        if has.unified_register_file {
            let offset = self.required(kernel, "accum_offset", 4..=vgprs.next_multiple_of(4).min(256))?;
            self.required(kernel, "accum_offset", offset.next_multiple_of(4)..=offset.next_multiple_of(4))?;
            descriptor.add("granulated_accum_offset", offset / 4 - 1);
        }

        let counts_sgprs = processor.generation() == Generation::Gfx9;
        let sgprs =
            self.required(kernel, "next_free_sgpr", 0..=if counts_sgprs { has.addressable_sgprs } else { 128 })?;
        let mut reserves =
            |name, default| self.given(kernel, name, 0..=1).map(|value| value.map_or(default, |value| value == 1));
        let extra = processor.extra_sgprs(
            reserves("reserve_vcc", true)?,
            reserves("reserve_flat_scratch", true)?,
            reserves("reserve_xnack_mask", has.xnack && target.xnack != Setting::Off)?,
        );
        if counts_sgprs {
            descriptor.add("granulated_wavefront_sgpr_count", (sgprs + extra).max(1).div_ceil(8) - 1);
        }
        Ok(descriptor)
    }
}
