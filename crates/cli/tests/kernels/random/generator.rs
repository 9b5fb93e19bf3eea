//! Writes the source of a random kernel.

use fastrand::Rng;

use super::operations::{COMPARISONS, SCALARS, Type};

const FUNCTIONS: usize = 3;
const STATEMENTS: usize = 45;
const U32: Type = Type::scalar("u32");

/// The same seed gives the same kernel. It has one statement to a line.
pub fn kernel(seed: u64) -> String {
    let mut generator = Generator { rng: Rng::with_seed(seed), ..Generator::default() };
    generator.line("#include \"prelude.h\"");
    (0..FUNCTIONS).for_each(|_| generator.function());
    generator.block("FUNCTION inline void run(const Item& item)", |generator| {
        (0..4).for_each(|_| generator.array());
        (0..STATEMENTS).for_each(|_| generator.statement());
    });
    generator.text
}

#[derive(Clone)]
struct Variable {
    name: String,
    ty: Type,
    uniform: bool,
}

#[derive(Clone)]
struct Array {
    /// Comes before the index.
    name: String,
    ty: Type,
    length: u32,
}

#[derive(Clone)]
struct Function {
    name: String,
    result: Type,
    parameters: Vec<Type>,
}

#[derive(Default)]
struct Generator {
    rng: Rng,
    text: String,
    names: usize,
    nesting: usize,
    in_loop: bool,
    /// Whether the statement uses only what a wave's lanes share, and so goes to the scalar unit.
    uniform: bool,
    variables: Vec<Variable>,
    arrays: Vec<Array>,
    functions: Vec<Function>,
}

impl Generator {
    fn line(&mut self, line: &str) {
        self.text += &format!("{}{line}\n", "  ".repeat(self.nesting));
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.rng.choice(choices).unwrap().clone()
    }

    fn scalar_type(&mut self) -> Type {
        Type::scalar(if self.one_in(4) { self.pick(&["i32", "u32", "f32"]) } else { self.pick(&SCALARS) })
    }

    fn any_type(&mut self) -> Type {
        Type { length: self.pick(&[1, 1, 1, 1, 1, 1, 2, 2, 4]), ..self.scalar_type() }
    }

    fn block(&mut self, head: &str, body: impl FnOnce(&mut Self)) {
        self.line(&format!("{head} {{"));
        let (variables, arrays) = (self.variables.len(), self.arrays.len());
        self.nesting += 1;
        body(self);
        self.nesting -= 1;
        self.variables.truncate(variables);
        self.arrays.truncate(arrays);
        self.line("}");
    }

    fn function(&mut self) {
        let parameters: Vec<Type> = (0..self.rng.u32(1..7)).map(|_| self.any_type()).collect();
        let function = Function { name: self.name("function"), result: self.any_type(), parameters };
        let variables = function.parameters.iter().map(|&ty| Variable { name: self.name("p"), ty, uniform: false });
        let variables: Vec<Variable> = variables.collect();
        let list: String = variables.iter().map(|Variable { name, ty, .. }| format!(", {ty} {name}")).collect();
        self.block(&format!("CALLED {} {}(Item item{list})", function.result, function.name), |generator| {
            generator.variables.extend(variables);
            generator.statements();
            let result = generator.expression(function.result, 2);
            generator.line(&format!("return {result};"));
        });
        self.functions.push(function);
    }

    /// Declares and fills an array: a private one, a long vector in registers, or the work-item's row of one in LDS.
    fn array(&mut self) {
        let (mut name, mut ty, mut length) = (self.name("array"), self.any_type(), self.rng.u32(2..20));
        match self.rng.u32(..3) {
            0 => self.line(&format!("{ty} {name}[{length}];")),
            1 => {
                (ty.length, length) = (1, self.pick(&[8, 16]));
                self.line(&format!("union {{ vec<{ty}, {length}> all = 0; }} {name};"));
                name += ".all";
            }
            _ => {
                length = length.min(4);
                self.line(&format!("SHARED {ty} {name}[GROUP_SIZE][{length}];"));
                name += "[item.local]";
            }
        }
        self.line(&format!("for (u32 i = 0; i < {length}; i++) {name}[i] = load<{ty}>(item, item.id + 7 * i);"));
        self.arrays.push(Array { name, ty, length });
    }

    fn statements(&mut self) {
        (0..self.rng.u32(1..4)).for_each(|_| self.statement());
    }

    fn statement(&mut self) {
        self.uniform = self.one_in(3);
        match self.rng.u32(..24) {
            0..4 if self.nesting < 4 => self.control_flow(),
            4..9 if !self.variables.is_empty() => {
                let Variable { name, ty, uniform } = self.pick(&self.variables.clone());
                self.uniform = uniform;
                let value = self.expression(ty, 2);
                self.line(&format!("{name} = {value}; KEEP({name});"));
            }
            9..13 if !self.arrays.is_empty() => self.store(),
            13 if !self.functions.is_empty() => {
                let Function { name, result, parameters } = self.pick(&self.functions.clone());
                let list: String = parameters.iter().map(|&ty| format!(", {}", self.expression(ty, 0))).collect();
                self.uniform = false;
                self.declare(result, &format!("{name}(item{list})"));
            }
            14..17 if self.in_loop => {
                let (condition, jump) = (self.condition(1), self.pick(&["break", "continue"]));
                self.line(&format!("if ({condition}) {jump};"));
            }
            _ => {
                let (ty, depth) = (self.any_type(), self.rng.u32(1..3));
                let value = self.expression(ty, depth);
                self.declare(ty, &value);
            }
        }
    }

    fn declare(&mut self, ty: Type, value: &str) {
        let name = self.name("v");
        self.line(&format!("{ty} {name} = {value}; KEEP({name});"));
        self.variables.push(Variable { name, ty, uniform: self.uniform });
    }

    fn store(&mut self) {
        let array = self.pick(&self.arrays.clone());
        let place = self.element(&array);
        self.uniform = false;
        let value = self.expression(array.ty, 1);
        // A vector's element has no address.
        if array.name.ends_with(".all") || self.one_in(2) {
            let other = self.element(&array);
            self.line(&format!("{place} = {value}; KEEP({}({other}));", array.ty));
        } else {
            self.declare(array.ty, &format!("exchange(&{place}, {value})"));
        }
    }

    fn element(&mut self, array: &Array) -> String {
        format!("{}[{} % {}]", array.name, self.leaf(U32), array.length)
    }

    fn control_flow(&mut self) {
        let (condition, count) = (self.condition(1), self.expression(U32, 1));
        match self.rng.u32(..5) {
            0 | 1 => {
                self.block(&format!("if ({condition})"), Self::statements);
                if self.one_in(2) {
                    self.block("else", Self::statements);
                }
            }
            2 | 3 => {
                let (name, was_in_loop) = (self.name("turn"), std::mem::replace(&mut self.in_loop, true));
                let head = format!("for (u32 {name} = 0, n = {count} % 7; {name} < n; {name}++)");
                self.block(&head, |generator| {
                    generator.declare(U32, &name);
                    (0..2).for_each(|_| generator.statements());
                });
                self.in_loop = was_in_loop;
            }
            _ => self.block(&format!("switch ({count} % 4)"), |generator| {
                for label in ["case 0:", "case 2:", "default:"] {
                    generator.block(label, Self::statement);
                    if !generator.one_in(3) {
                        generator.line("break;");
                    }
                }
            }),
        }
    }

    fn condition(&mut self, depth: u32) -> String {
        let (ty, pattern) = (self.scalar_type(), self.pick(COMPARISONS));
        format!("bool({})", self.expand(pattern, ty, depth.saturating_sub(1)))
    }

    fn expression(&mut self, ty: Type, depth: u32) -> String {
        if depth == 0 {
            return self.leaf(ty);
        }
        let pattern = self.pick(&ty.operations());
        format!("{ty}({})", self.expand(pattern, ty, depth - 1))
    }

    /// Fills the holes of a pattern from `operations`.
    fn expand(&mut self, pattern: &str, ty: Type, depth: u32) -> String {
        let mut pieces = pattern.split('$');
        let mut text = pieces.next().unwrap().to_owned();
        for piece in pieces {
            let (other, depth) = (self.scalar_type(), self.rng.u32(..=depth));
            text += &match &piece[..1] {
                "a" => self.expression(ty, depth),
                "e" => self.expression(Type::scalar(ty.element), depth),
                "o" => self.expression(Type { length: ty.length, ..other }, depth),
                "v" => self.expression(Type { length: 2, ..ty }, depth),
                "i" => self.expression(U32, depth),
                "f" => self.expression(Type::scalar(["f16", "f32", "f64"][ty.bits() as usize / 32]), depth),
                "c" => self.condition(depth),
                "k" => self.constant(ty),
                "n" => self.rng.u32(1..ty.bits()).to_string(),
                _ => ty.to_string(),
            };
            text += &piece[1..];
        }
        text
    }

    fn leaf(&mut self, ty: Type) -> String {
        let usable = |variable: &&Variable| variable.ty == ty && (variable.uniform || !self.uniform);
        let variables: Vec<Variable> = self.variables.iter().filter(usable).cloned().collect();
        let arrays: Vec<Array> = self.arrays.iter().filter(|array| array.ty == ty).cloned().collect();
        match self.rng.u32(..8) {
            0 => self.constant(ty),
            1..4 if !variables.is_empty() => self.pick(&variables).name,
            4 if !arrays.is_empty() && !self.uniform => {
                let array = self.pick(&arrays);
                format!("{ty}({})", self.element(&array))
            }
            // Fresh inputs keep the values from all drifting to zero or NaN.
            _ => {
                let index = if self.uniform || self.one_in(5) { "item.group" } else { "item.id" };
                format!("load<{ty}>(item, {index} + {})", self.rng.u32(..40))
            }
        }
    }

    /// Often one that an instruction can hold inline.
    fn constant(&mut self, ty: Type) -> String {
        let value = if ty.is_float() {
            let any = (self.rng.f64() * 2_f64.powi(self.rng.i32(-26..15))).to_string();
            let size = self.pick(&["0.0", "0.5", "1.0", "2.0", "4.0", "0.15915494309189532", "3.0", &any, &any]);
            format!("{}{size}", self.pick(&["", "", "-"]))
        } else {
            let power = 1_u64 << self.rng.u32(..ty.bits());
            let choices = [self.rng.i64(-17..66) as u64, self.rng.u64(..), self.rng.u64(..power), power, power - 1];
            format!("{:#x}", self.pick(&choices))
        };
        let element = format!("{}({value})", ty.element);
        if ty.length == 1 { element } else { format!("{ty}({element})") }
    }
}
