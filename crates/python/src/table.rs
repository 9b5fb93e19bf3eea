//! A table whose columns of numbers lie in memory as Arrow's do.

use serde_json::{Value, json};

use crate::job::Context;

#[derive(Clone, Copy)]
pub enum Type {
    Integer,
    /// Codes and handles, which may use all 64 bits.
    Unsigned,
    Flag,
    /// An index into these names.
    Label(&'static [&'static str]),
    Text,
}

pub enum Cell {
    Number(i64),
    Text(String),
}

struct Column {
    name: &'static str,
    r#type: Type,
    bytes: Vec<u8>,
    texts: Vec<String>,
}

pub struct Table(Vec<Column>);

impl Table {
    pub fn new(columns: impl IntoIterator<Item = (&'static str, Type)>) -> Self {
        let column = |(name, r#type)| Column { name, r#type, bytes: Vec::new(), texts: Vec::new() };
        Self(columns.into_iter().map(column).collect())
    }

    pub fn push(&mut self, row: impl IntoIterator<Item = Cell>) {
        for (column, cell) in self.0.iter_mut().zip(row) {
            match (cell, column.r#type) {
                (Cell::Number(number), Type::Flag | Type::Label(_)) => column.bytes.push(number as u8),
                (Cell::Number(number), _) => column.bytes.extend(number.to_ne_bytes()),
                (Cell::Text(text), _) => column.texts.push(text),
            }
        }
    }

    pub fn push_numbers(&mut self, row: &[i64]) {
        self.push(row.iter().copied().map(Cell::Number));
    }

    /// Describes each column, and leaves its bytes with the job.
    pub fn reply(self, context: &mut Context) -> Value {
        let describe = |Column { name, r#type, bytes, texts }| match r#type {
            Type::Integer => json!({"name": name, "type": "int64", "bytes": context.attach(bytes)}),
            Type::Unsigned => json!({"name": name, "type": "uint64", "bytes": context.attach(bytes)}),
            Type::Flag => json!({"name": name, "type": "int8", "bytes": context.attach(bytes), "is_flag": true}),
            Type::Label(labels) => {
                json!({"name": name, "type": "int8", "bytes": context.attach(bytes), "labels": labels})
            }
            Type::Text => json!({"name": name, "type": "string", "texts": texts}),
        };
        self.0.into_iter().map(describe).collect()
    }
}
