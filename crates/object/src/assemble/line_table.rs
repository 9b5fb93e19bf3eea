//! Source lines, as a line table of DWARF 5.
//!
//! A compiler's output names its source with `.file` and `.loc`, and writes the rest of the DWARF itself. Any other
//! source gets a table of its own lines, and the least that a reader needs to find it.

use std::path::Path;
use std::rc::Rc;

use gimli::constants as dw;
use gimli::leb128::write::Leb128;
use wavetank_isa::parse::{Cursor, Expression, Result, SyntaxError};

use super::directive::string;
use super::line::Line;
use super::unit::{Fixup, Patch, Unit};
use crate::write::Contents;

const FILE_LIMIT: i64 = 1 << 16;

#[derive(Clone, Copy)]
struct Row {
    section: usize,
    offset: u64,
    file: u32,
    line: u32,
    column: u32,
}

#[derive(Default)]
pub struct LineTable {
    /// The folder and the name of each `.file`.
    files: Vec<[Vec<u8>; 2]>,
    /// What `.loc` has said.
    stated: Vec<Row>,
    /// The assembly files, and the line of each instruction.
    own_files: Vec<Rc<Path>>,
    own: Vec<Row>,
}

/// A DWARF section that is being written.
struct Output<'a> {
    unit: &'a mut Unit,
    section: usize,
    whole: &'a Line,
}

impl Output<'_> {
    fn bytes(&mut self, bytes: &[u8]) {
        self.unit.sections[self.section].data.extend_from_slice(bytes);
    }

    fn number(&mut self, value: impl Into<u64>) {
        self.bytes(Leb128::unsigned(value.into()).bytes());
    }

    fn text(&mut self, text: &[u8]) {
        self.bytes(text);
        self.bytes(&[0]);
    }

    fn address(&mut self, section: usize, offset: u64) {
        let expression = Expression::Relative(self.unit.sections[section].anchor, offset as i64);
        let (section, line) = (self.section, self.whole.clone());
        let offset = self.unit.sections[section].size();
        self.unit.fixups.push(Fixup { section, offset, patch: Patch::Integer(8), expression, line, span: 0..0 });
        self.bytes(&[0; 8]);
    }

    /// Writes what `body` writes, after its length.
    fn counted(&mut self, body: impl FnOnce(&mut Self)) {
        let start = self.unit.sections[self.section].data.len();
        self.bytes(&[0; 4]);
        body(self);
        let data = &mut self.unit.sections[self.section].data;
        let length = (data.len() - start - 4) as u32;
        data[start..start + 4].copy_from_slice(&length.to_le_bytes());
    }

    fn open(&mut self, name: &str) {
        self.section = self.unit.section(name, Contents::Other);
    }

    fn header(&mut self, files: &[[Vec<u8>; 2]]) {
        // Steps of one byte, statements by default, no use of special opcodes, and the arguments of the standard ones.
        self.bytes(&[1, 1, 1, 0, 1, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1]);
        let (path, string) = (dw::DW_LNCT_path.0 as u8, dw::DW_FORM_string.0 as u8);
        self.bytes(&[1, path, string]);
        self.number(files.len() as u64);
        files.iter().for_each(|[folder, _]| self.text(folder));
        self.bytes(&[2, path, string, dw::DW_LNCT_directory_index.0 as u8, dw::DW_FORM_udata.0 as u8]);
        self.number(files.len() as u64);
        for (index, [_, name]) in (0_u64..).zip(files) {
            self.text(name);
            self.number(index);
        }
    }

    /// The rows of one section.
    fn sequence(&mut self, rows: &[Row]) {
        let mut last = Row { file: 1, line: 1, column: 0, ..rows[0] };
        self.bytes(&[0, 9, dw::DW_LNE_set_address.0]);
        self.address(last.section, last.offset);
        for &row in rows {
            for (opcode, old, new) in
                [(dw::DW_LNS_set_file, last.file, row.file), (dw::DW_LNS_set_column, last.column, row.column)]
            {
                if new != old {
                    self.bytes(&[opcode.0]);
                    self.number(new);
                }
            }
            self.bytes(&[dw::DW_LNS_advance_line.0]);
            self.bytes(Leb128::signed(i64::from(row.line) - i64::from(last.line)).bytes());
            self.bytes(&[dw::DW_LNS_advance_pc.0]);
            self.number(row.offset - last.offset);
            self.bytes(&[dw::DW_LNS_copy.0]);
            last = row;
        }
        self.bytes(&[dw::DW_LNS_advance_pc.0]);
        self.number(self.unit.sections[last.section].size() - last.offset);
        self.bytes(&[0, 1, dw::DW_LNE_end_sequence.0]);
    }

    /// One compilation unit that covers the sections of `rows`, and has the line table.
    fn compilation_unit(&mut self, name: &[u8], rows: &[Row]) {
        self.open(".debug_abbrev");
        self.bytes(&[1, dw::DW_TAG_compile_unit.0 as u8, dw::DW_CHILDREN_no.0]);
        for (attribute, form) in [
            (dw::DW_AT_stmt_list, dw::DW_FORM_sec_offset),
            (dw::DW_AT_ranges, dw::DW_FORM_sec_offset),
            (dw::DW_AT_name, dw::DW_FORM_string),
        ] {
            self.bytes(&[attribute.0 as u8, form.0 as u8]);
        }
        self.bytes(&[0; 3]);
        self.open(".debug_rnglists");
        self.counted(|out| {
            out.bytes(&[5, 0, 8, 0, 0, 0, 0, 0]);
            for first in rows.chunk_by(|a, b| a.section == b.section).map(|rows| rows[0]) {
                out.bytes(&[dw::DW_RLE_start_length.0]);
                out.address(first.section, first.offset);
                out.number(out.unit.sections[first.section].size() - first.offset);
            }
            out.bytes(&[dw::DW_RLE_end_of_list.0]);
        });
        self.open(".debug_info");
        self.counted(|out| {
            out.bytes(&[5, 0, dw::DW_UT_compile.0, 8, 0, 0, 0, 0, 1]);
            // The line table starts its section, and the ranges follow their section's header.
            out.bytes([0_u32, 12].map(u32::to_le_bytes).as_flattened());
            out.text(name);
        });
    }
}

impl LineTable {
    /// Reads `.file NUMBER ["FOLDER"] "NAME" ...`. Without a number, it only names the source.
    pub fn file(&mut self, cursor: &mut Cursor<'_>, unit: &mut Unit) -> Result<()> {
        if cursor.peek() != Some(b'"') {
            let number = cursor.number(unit, 0..=FILE_LIMIT)? as usize;
            let first = string(cursor)?;
            self.files.resize(self.files.len().max(number + 1), Default::default());
            self.files[number] =
                if cursor.peek() == Some(b'"') { [first, string(cursor)?] } else { [Vec::new(), first] };
        }
        cursor.advance(cursor.rest().len());
        Ok(())
    }

    /// Reads `.loc FILE LINE [COLUMN] ...`.
    pub fn location(&mut self, cursor: &mut Cursor<'_>, unit: &mut Unit) -> Result<()> {
        let span = cursor.token();
        let mut number = |cursor: &mut Cursor<'_>| cursor.number(unit, 0..=u32::MAX.into()).map(|value| value as u32);
        let (file, line) = (number(cursor)?, number(cursor)?);
        let column = if cursor.peek().is_some_and(|byte| byte.is_ascii_digit()) { number(cursor)? } else { 0 };
        if self.files.get(file as usize).is_none_or(|[_, name]| name.is_empty()) {
            return Err(SyntaxError::new(span, format!("no `.file` has the number {file}")));
        }
        let (section, offset) = unit.position();
        self.stated.push(Row { section, offset, file, line, column });
        cursor.advance(cursor.rest().len());
        Ok(())
    }

    /// An instruction that a macro made counts for the line that invoked it.
    pub fn note_instruction(&mut self, line: &Line, section: usize, offset: u64) {
        let line = line.chain().last().unwrap_or(line);
        let file = self.own_files.iter().rposition(|file| Rc::ptr_eq(file, &line.file)).unwrap_or_else(|| {
            self.own_files.push(line.file.clone());
            self.own_files.len() - 1
        });
        self.own.push(Row { section, offset, file: file as u32, line: line.number, column: 0 });
    }

    /// Adds the sections.
    pub fn write(self, unit: &mut Unit, whole: &Line) {
        let has_units = unit.has_section(".debug_info") || unit.has_section(".debug_abbrev");
        let (mut rows, mut files) = if self.stated.is_empty() && !has_units {
            let files = self.own_files.iter().map(|path| [Vec::new(), path.as_os_str().as_encoded_bytes().to_vec()]);
            (self.own, files.collect())
        } else {
            (self.stated, self.files)
        };
        if files.is_empty() {
            return;
        }
        // Before DWARF 5, files count from 1 and the first of them is the unit's own.
        if let [first, second, ..] = &mut files[..]
            && first[1].is_empty()
        {
            first.clone_from(second);
        }
        rows.sort_by_key(|row| row.section);
        let mut out = Output { unit, section: 0, whole };
        out.open(".debug_line");
        out.counted(|out| {
            out.bytes(&[5, 0, 8, 0]);
            out.counted(|out| out.header(&files));
            rows.chunk_by(|a, b| a.section == b.section).for_each(|rows| out.sequence(rows));
        });
        if !has_units {
            out.compilation_unit(&files[0][1], &rows);
        }
    }
}
