//! Lays out the module's constants, which the driver copies to global memory.

use std::collections::HashMap;

use anyhow::{Context as _, Result, bail, ensure};

use crate::interface::PanicLocation;
use crate::ir::symbols::LOCATION;
use crate::llvm::{Global, Module, Piece, Value};

/// The alignment of the driver's allocations.
const MAX_ALIGN: u64 = 256;

#[derive(Default)]
pub struct Constants<'m> {
    pub bytes: Vec<u8>,
    /// The offsets of the words that hold an offset, and are to hold an address.
    pub pointers: Vec<usize>,
    /// The offset of each variable, and the number that stands for each function.
    addresses: HashMap<Global<'m>, u64>,
}

impl<'m> Constants<'m> {
    pub fn new(
        module: &'m Module<'_>,
        locations: &[PanicLocation],
        numbers: &HashMap<Value<'m>, usize>,
    ) -> Result<Self> {
        let (mut all, mut files) = (Self::default(), HashMap::new());
        all.addresses.extend(
            module.definitions().into_iter().map(|function| (*function, numbers[&**function] as u64)),
        );
        for variable in module.variables() {
            if let Some(number) = variable.name().strip_prefix(LOCATION) {
                let PanicLocation { file, rest } = &locations[number.parse::<usize>()?];
                let file = *files.entry(file).or_insert_with(|| all.append(file, 1));
                let start = all.append(&[&file.to_le_bytes()[..], rest].concat(), 8);
                all.pointers.push(start as usize);
                all.addresses.insert(*variable, start);
            } else if variable.is_defined() {
                ensure!(
                    variable.alignment() <= MAX_ALIGN,
                    "a constant is aligned to more than {MAX_ALIGN} bytes"
                );
                let start =
                    all.append(&vec![0; variable.value_type().size() as usize], variable.alignment().max(8));
                all.addresses.insert(*variable, start);
            }
        }
        for variable in module.variables() {
            variable
                .initial_value()
                .map(|value| all.write(all.addresses[&*variable] as usize, value))
                .transpose()?;
        }
        Ok(all)
    }

    pub fn address(&self, global: Global<'m>) -> Result<u64> {
        self.addresses.get(&global).copied().with_context(|| format!("`{}` is not defined", global.name()))
    }

    fn append(&mut self, bytes: &[u8], align: u64) -> u64 {
        let start = self.bytes.len().next_multiple_of(align as usize);
        self.bytes.resize(start, 0);
        self.bytes.extend(bytes);
        start as u64
    }

    fn write(&mut self, at: usize, value: Value<'m>) -> Result<()> {
        let bytes = if value.is_undefined() {
            Vec::new()
        } else if let Some(words) = value.words() {
            words
                .iter()
                .flat_map(|word| word.to_le_bytes())
                .take(value.ty().stored_bytes() as usize)
                .collect()
        } else if value.ty().is_pointer() || value.mnemonic().is_some() {
            let (address, is_offset) = self.evaluate(value)?;
            self.pointers.extend(is_offset.then_some(at));
            address.to_le_bytes().to_vec()
        } else if let Some([Piece::Bytes(bytes)]) =
            value.pieces().filter(|_| value.operands().count() == 0).as_deref()
        {
            bytes.clone()
        } else {
            let members =
                value.ty().members().with_context(|| format!("cannot lay out `{}`", value.text()))?;
            return members.into_iter().enumerate().try_for_each(|(index, (offset, _))| {
                self.write(at + offset as usize, value.member(index).context("a constant lacks a member")?)
            });
        };
        self.bytes[at..][..bytes.len()].copy_from_slice(&bytes);
        Ok(())
    }

    /// The number in a constant pointer, and whether that is an offset among the constants.
    fn evaluate(&self, pointer: Value<'m>) -> Result<(u64, bool)> {
        match (pointer.as_global(), pointer.mnemonic()) {
            (Some(global), _) => Ok((self.address(global)?, global.as_variable().is_some())),
            (_, None) => Ok((pointer.as_integer().unwrap_or(0) as u64, false)),
            (_, Some("inttoptr" | "ptrtoint" | "addrspacecast")) if pointer.ty().size() == 8 => {
                self.evaluate(pointer.operand(0))
            }
            (_, Some("getelementptr")) => {
                let (start, is_offset) = self.evaluate(pointer.operand(0))?;
                Ok((start.wrapping_add_signed(pointer.offsets()?.0), is_offset))
            }
            _ => bail!("cannot lay out `{}`", pointer.text()),
        }
    }
}
