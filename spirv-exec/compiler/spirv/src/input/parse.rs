//! From bytes to instructions, through rspirv's streaming parser.
//!
//! That parser trusts word counts and knows only the public grammar, so the stream is first cut into instructions
//! and brought into a form that it takes.

use super::environment;
use super::instruction::Instruction;
use crate::error::{Error, Result, damaged, unsupported};
use rspirv::binary::{self, Consumer, ParseAction, ParseState};
use rspirv::dr;
use rspirv::spirv::{Decoration, MAGIC_NUMBER, Op};

const HEADER_WORDS: usize = 5;
const NEWEST_VERSION: u32 = 0x0001_0600;
const LARGEST_MODULE: usize = 256 << 20;
/// `HostAccessINTEL` as numbered by `SPV_INTEL_global_variable_decorations`, which DPC++ still uses.
const EARLY_HOST_ACCESS: u32 = 6147;

pub fn parse(bytes: &[u8]) -> Result<Vec<Instruction>> {
    let words = words(bytes)?;
    let frames = frames(&words[HEADER_WORDS..])?;
    environment::check(&frames)?;
    let mut stream = words[..HEADER_WORDS].to_vec();
    for frame in &frames {
        normalize(frame, &mut stream)?;
    }
    let mut collector = Collector { unread: &stream[HEADER_WORDS..], instructions: Vec::with_capacity(frames.len()) };
    match binary::parse_words(&stream, &mut collector) {
        Ok(()) => Ok(collector.instructions),
        Err(ParseState::OpcodeUnknown(_, _, opcode)) => Err(damaged!("there is no instruction {opcode}")),
        Err(state) => Err(damaged!("{state}")),
    }
}

/// An instruction that has not been parsed yet.
pub struct Frame<'a> {
    pub opcode: u32,
    pub words: &'a [u32],
}

fn words(bytes: &[u8]) -> Result<Vec<u32>> {
    if !crate::is_spirv(bytes) {
        return Err(damaged!("it does not start with the magic number"));
    }
    if bytes.len() > LARGEST_MODULE {
        return Err(Error::TooLarge("it is larger than 256 MiB"));
    }
    let (chunks, remainder) = bytes.as_chunks();
    if chunks.len() < HEADER_WORDS || !remainder.is_empty() {
        return Err(damaged!("it is cut short at {} bytes", bytes.len()));
    }
    let decode = if u32::from_le_bytes(chunks[0]) == MAGIC_NUMBER { u32::from_le_bytes } else { u32::from_be_bytes };
    let words: Vec<u32> = chunks.iter().copied().map(decode).collect();
    match words[1] {
        0x0001_0000..=NEWEST_VERSION => Ok(words),
        version => Err(unsupported!("SPIR-V {}.{}", version >> 16, version >> 8 & 0xff)),
    }
}

fn frames(mut words: &[u32]) -> Result<Vec<Frame<'_>>> {
    let mut frames = Vec::new();
    while let Some(&first) = words.first() {
        let count = (first >> 16) as usize;
        if count == 0 || count > words.len() {
            return Err(damaged!("instruction {} claims {count} words, with {} left", frames.len() + 1, words.len()));
        }
        frames.push(Frame { opcode: first & 0xffff, words: &words[1..count] });
        words = &words[count..];
    }
    Ok(frames)
}

fn normalize(frame: &Frame, stream: &mut Vec<u32>) -> Result<()> {
    let mut push = |opcode: u32, parts: &[&[u32]]| {
        let count: usize = parts.iter().map(|part| part.len()).sum();
        stream.push((count as u32 + 1) << 16 | opcode);
        parts.iter().for_each(|part| stream.extend_from_slice(part));
    };
    match (Op::from_u32(frame.opcode), frame.words) {
        (Some(Op::Capability | Op::Source | Op::SourceContinued | Op::ModuleProcessed | Op::MemberName), _) => {}
        // Outside a function, the wrapped instruction is itself the constant.
        (Some(Op::SpecConstantOp), [result_type, id, opcode, operands @ ..]) => {
            if Op::from_u32(*opcode).is_none_or(|op| op == Op::SpecConstantOp) {
                return Err(damaged!("OpSpecConstantOp has the operation {opcode}"));
            }
            push(*opcode, &[&[*result_type, *id], operands]);
        }
        (Some(Op::Decorate), [target, EARLY_HOST_ACCESS, operands @ ..]) => {
            push(frame.opcode, &[&[*target, Decoration::HostAccessINTEL as u32], operands]);
        }
        // The capabilities have been checked, so a private decoration can only be a hint.
        (Some(Op::Decorate), [_, decoration, ..]) if Decoration::from_u32(*decoration).is_none() => {}
        (Some(Op::String | Op::Name), [id, text @ ..]) => push(frame.opcode, &[&[*id], &valid_text(text)]),
        _ => push(frame.opcode, &[frame.words]),
    }
    Ok(())
}

/// Replaces each byte that is not UTF-8, as in a path from another locale.
fn valid_text(words: &[u32]) -> Vec<u32> {
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let repaired: Vec<u8> =
        bytes.utf8_chunks().flat_map(|run| run.valid().bytes().chain(run.invalid().iter().map(|_| b'?'))).collect();
    repaired.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

/// Pairs each instruction that the parser has accepted with its words.
struct Collector<'a> {
    unread: &'a [u32],
    instructions: Vec<Instruction>,
}

impl Consumer for Collector<'_> {
    fn initialize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn finalize(&mut self) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_header(&mut self, _: dr::ModuleHeader) -> ParseAction {
        ParseAction::Continue
    }

    fn consume_instruction(&mut self, parsed: dr::Instruction) -> ParseAction {
        let (words, unread) = self.unread.split_at((self.unread[0] >> 16) as usize);
        self.unread = unread;
        let operands = &words[1 + parsed.result_type.iter().count() + parsed.result_id.iter().count()..];
        match (parsed.class.opcode, self.instructions.last_mut()) {
            (
                Op::TypeStructContinuedINTEL
                | Op::ConstantCompositeContinuedINTEL
                | Op::SpecConstantCompositeContinuedINTEL
                | Op::CompositeConstructContinuedINTEL,
                Some(start),
            ) => start.operands.extend_from_slice(operands),
            (op, _) => self.instructions.push(Instruction {
                op,
                result_type: parsed.result_type.unwrap_or(0),
                id: parsed.result_id.unwrap_or(0),
                operands: if op == Op::Switch { wide_cases(&parsed.operands) } else { operands.to_vec() },
            }),
        }
        ParseAction::Continue
    }
}

/// The operands of a switch, with two words for each value, whatever the selector's width.
fn wide_cases(operands: &[dr::Operand]) -> Vec<u32> {
    let words = operands.iter().flat_map(|operand| match *operand {
        dr::Operand::LiteralBit32(value) => vec![value, 0],
        dr::Operand::LiteralBit64(value) => vec![value as u32, (value >> 32) as u32],
        _ => operand.id_ref_any().into_iter().collect(),
    });
    words.collect()
}
