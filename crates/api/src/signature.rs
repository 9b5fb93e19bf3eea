//! The types of a kernel's parameters, as far as its name and its metadata tell them.

use std::fmt;

use wavetank_object::ValueKind;

/// The type of a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    /// NumPy's letter for its kind. `V` is plain bytes, which is how NumPy stores bfloat16.
    pub kind: char,
    pub size: usize,
}

/// Each type's own name, and then those of C++ and OpenCL.
const TYPES: [(char, usize, &str); 13] = [
    ('b', 1, "bool"),
    ('i', 1, "i8,signed char,char"),
    ('u', 1, "u8,unsigned char,uchar"),
    ('i', 2, "i16,short"),
    ('u', 2, "u16,unsigned short,ushort"),
    ('i', 4, "i32,int"),
    ('u', 4, "u32,unsigned int,uint"),
    ('i', 8, "i64,long,long long"),
    ('u', 8, "u64,unsigned long,unsigned long long,ulong"),
    ('f', 2, "f16,__half,_Float16,half"),
    ('V', 2, "bf16,__hip_bfloat16,hip_bfloat16,__bf16,std::bfloat16_t"),
    ('f', 4, "f32,float"),
    ('f', 8, "f64,double"),
];

impl Element {
    pub fn named(name: &str) -> Option<Self> {
        let row = TYPES.iter().find(|row| row.2.split(',').any(|own| own == name))?;
        Some(Self { kind: row.0, size: row.1 })
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        TYPES.iter().filter_map(|row| row.2.split(',').next())
    }

    /// Whether an array of `other` is what a pointer to this type expects. Signs do not count, and bytes hold anything.
    pub fn admits(self, other: Self) -> bool {
        let is_float = |element: Self| element.kind == 'f';
        self.size == 1 || self.size == other.size && (other.kind == 'V' || is_float(self) == is_float(other))
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Self::names().find(|&name| Self::named(name) == Some(*self)) {
            Some(name) => f.write_str(name),
            None if self.kind == 'c' => write!(f, "complex{}", 8 * self.size),
            None => write!(f, "records of {} bytes", self.size),
        }
    }
}

/// What a kernel says of one parameter.
#[derive(Default)]
pub struct Parameter {
    /// Its offset and its size, unless the metadata is silent.
    pub place: Option<(usize, usize)>,
    pub is_pointer: Option<bool>,
    name: Option<String>,
    declared: Option<String>,
}

/// The types of the parameters in a demangled name.
fn declared_types(signature: &str) -> Vec<&str> {
    let (mut depth, mut end, mut types) = (0, signature.len().saturating_sub(1), Vec::new());
    for (at, letter) in signature.char_indices().rev().take_while(|_| signature.ends_with(')')) {
        depth += i32::from(")>".contains(letter)) - i32::from("(<".contains(letter));
        if depth == 0 || depth == 1 && letter == ',' {
            types.insert(0, signature[at + 1..end].trim());
            end = at;
        }
        if depth == 0 {
            break;
        }
    }
    types
}

pub fn parameters(kernel: &wavetank_object::Kernel) -> Vec<Parameter> {
    let signature = kernel.demangled_name();
    let types = Some(declared_types(&signature)).filter(|types| types.len() == kernel.explicit_args().count());
    let parameter = |(index, argument): (usize, &wavetank_object::Argument)| Parameter {
        place: Some((argument.offset as usize, argument.size as usize)),
        is_pointer: Some(argument.kind == ValueKind::GlobalBuffer),
        name: argument.name.clone(),
        declared: types.as_ref().map(|types| types[index].to_owned()).or(argument.type_name.clone()),
    };
    kernel.explicit_args().enumerate().map(parameter).collect()
}

impl Parameter {
    /// The type of the number that it is, or that it points to.
    pub fn element(&self) -> Option<Element> {
        let bare = self.declared.as_ref()?.replacen('*', " ", 1);
        let words = bare.split_whitespace().filter(|word| !["const", "volatile", "restrict"].contains(word));
        Element::named(&words.collect::<Vec<_>>().join(" "))
    }

    pub fn size(&self) -> Option<usize> {
        self.place.map(|place| place.1)
    }

    /// Whether it cannot be a pointer. Hand-written kernels often describe one as a value of 8 bytes.
    pub fn is_value(&self) -> bool {
        self.is_pointer == Some(false) && (self.size() != Some(8) || self.declared.is_some())
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.declared, self.is_pointer, self.size()) {
            (Some(declared), ..) => f.write_str(declared),
            (_, Some(false), Some(size)) => write!(f, "{size} bytes"),
            (_, Some(_), _) => f.write_str("pointer"),
            _ => f.write_str("not described"),
        }?;
        self.name.iter().try_for_each(|name| write!(f, " {name}"))
    }
}

impl crate::Kernel {
    #[doc(hidden)]
    pub fn signature(&self) -> Vec<Parameter> {
        parameters(self.object())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn types_come_from_the_last_parentheses() {
        assert_eq!(
            declared_types("void f<(a)1>(P<int, 2>, float const*, int (*)(int))"),
            ["P<int, 2>", "float const*", "int (*)(int)"]
        );
        assert!(declared_types("plain").is_empty());
    }
}
