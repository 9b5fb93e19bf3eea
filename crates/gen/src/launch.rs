//! Launching a generated kernel: from the values of its parameters to a grid and a block of arguments.

use std::collections::BTreeMap;

use crate::error::{Result, require};
use crate::expression::Kind;
use crate::{ArgumentType, Command, DataType, Error, Expr, Kernel, PointerType};

/// The values of a command's [parameters](crate::Parameter), by name. Those that a kernel does not use may be left out.
#[derive(Clone, Debug, Default)]
pub struct Arguments(BTreeMap<String, Expr>);

impl Arguments {
    /// Sets a size, a stride, a scalar or, as a `u64`, an address. That of the workspace is called `workspace`.
    pub fn set(&mut self, name: &str, value: impl Into<Expr>) -> &mut Self {
        self.0.insert(name.to_owned(), value.into());
        self
    }
}

/// One launch of a kernel. Its grid and its workgroups have one dimension.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LaunchPlan {
    /// The workgroups. If there are none, there is nothing to launch.
    pub workgroups: u32,
    /// The work-items of each.
    pub workgroup_size: u32,
    /// The block of arguments.
    pub arguments: Vec<u8>,
    /// For timing the first workgroup alone: with these first bytes in the workspace, it finds the others done.
    #[doc(hidden)]
    pub others_done: Vec<u8>,
}

/// The offset and the size of each argument.
pub fn layout(arguments: &[Expr]) -> Vec<(u32, u32)> {
    let mut end = 0_u32;
    let place = |argument: &Expr| {
        let size = argument.data_type().bits().max(32) / 8;
        end = end.next_multiple_of(size) + size;
        (end - size, size)
    };
    arguments.iter().map(place).collect()
}

impl Kernel {
    /// Checks arguments against what the kernel assumes, and works out the launch. The [workspace](Self::workspace) must
    /// be prepared before each.
    pub fn plan(&self, arguments: &Arguments) -> Result<LaunchPlan> {
        let mut values = vec![None; self.parameters.len()];
        for (name, value) in &arguments.0 {
            let index = self.parameters.iter().position(|parameter| parameter.name == *name);
            let index = index.ok_or_else(|| Error::Arguments(format!("{} has no parameter `{name}`", self.name)))?;
            let parameter = &self.parameters[index];
            let is_size = parameter.argument_type != ArgumentType::Value;
            let data_type = if is_size || parameter.pointer_type() != PointerType::Value {
                DataType::UInt64
            } else {
                parameter.data_type
            };
            let bits = constant_bits(&value.convert(data_type)).filter(|_| !is_size || value.data_type().is_integer());
            let bits =
                bits.ok_or_else(|| Error::Arguments(format!("`{name}` must be a constant {data_type}, not {value}")))?;
            let most = Command::MAX_SIZE;
            require!(
                !is_size || bits <= most.into(),
                Arguments,
                "{name} must be from 0 to {most}, not {}",
                bits as i64
            );
            values[index] = Some(bits);
        }
        let missing = std::cell::RefCell::new(String::new());
        let evaluate = |value: &Expr| {
            let bits = value.evaluate(&|leaf| match leaf {
                Kind::Parameter(index, name) => values[*index].or_else(|| (missing.replace(name.to_string()), None).1),
                _ => None,
            });
            bits.ok_or_else(|| Error::Arguments(format!("`{}` is not set", missing.borrow())))
        };
        for (holds, words) in &self.requirements {
            require!(evaluate(holds)? != 0, Arguments, "{words}");
        }
        let mut bytes = Vec::new();
        for (argument, (offset, size)) in self.arguments.iter().zip(layout(&self.arguments)) {
            bytes.resize(offset as usize, 0);
            bytes.extend(&evaluate(argument)?.to_le_bytes()[..size as usize]);
        }
        let workgroups = evaluate(&self.workgroups)? as u32;
        let workgroup_size = self.resources.workgroup_size;
        let waves = workgroup_size / self.target.processor.default_wave_size().lanes();
        let others_done = (evaluate(&self.steps_of_others)? as u32).to_le_bytes().repeat(waves as usize);
        Ok(LaunchPlan { workgroups, workgroup_size, arguments: bytes, others_done })
    }
}

/// The bits of a constant, or of a `ComplexFloat` made from two.
fn constant_bits(value: &Expr) -> Option<u64> {
    match value.kind() {
        Kind::Apply(crate::expression::Operator::Complex, parts) => {
            Some(parts[0].constant()? | parts[1].constant()? << 32)
        }
        _ => value.constant(),
    }
}
