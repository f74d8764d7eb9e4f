//! Images and samplers.

use super::builder::emit;
use super::{Body, Outcome};
use crate::error::{Result, damaged};
use crate::input::Instruction;
use crate::llvm::mangle::Argument;
use crate::llvm::{Image, Type, Value};
use rspirv::spirv::{ImageOperands, Op};

/// SPIR-V counts from 0 where OpenCL counts from `CL_R` and from `CL_SNORM_INT8`.
const FIRST_CHANNEL_ORDER: u64 = 0x10b0;
const FIRST_CHANNEL_TYPE: u64 = 0x10d0;

fn kind(image: &Value) -> Result<Image> {
    match image.ty {
        Type::Image(kind) | Type::SampledImage(kind) => Ok(kind),
        _ => Err(damaged!("{} is used as an image", image.ty)),
    }
}

/// The ending of the built-in's name. Integers whose sign the module does not state count as signed, and the
/// library then goes by the image's format.
fn suffix(texel: &Type, operands: Option<u32>) -> &'static str {
    match texel.scalar() {
        Type::Real(16) => "h",
        Type::Real(_) => "f",
        _ if operands.unwrap_or(0) & ImageOperands::ZERO_EXTEND.bits() != 0 => "ui",
        _ => "i",
    }
}

fn texel_components(kind: Image) -> u32 {
    if kind.depth { 1 } else { 4 }
}

impl Body<'_, '_> {
    pub(super) fn image(&mut self, instruction: &Instruction) -> Outcome {
        Ok(Some(match instruction.op {
            Op::SampledImage => {
                let (ty, [image, sampler]) = (self.result_type(instruction)?, self.operands(instruction, 0)?);
                let half = emit!(self, &ty, "insertvalue {ty} undef, {image}, 0");
                emit!(self, &ty, "insertvalue {half}, {sampler}, 1")
            }
            Op::Image => self.image_and_sampler(instruction)?.remove(0).value,
            Op::ImageRead | Op::ImageFetch | Op::ImageSampleExplicitLod => self.read_image(instruction)?,
            Op::ImageWrite => self.write_image(instruction)?,
            Op::ImageQuerySize | Op::ImageQuerySizeLod => self.image_size(instruction)?,
            Op::ImageQueryOrder => self.format_query(instruction, "get_image_channel_order", FIRST_CHANNEL_ORDER)?,
            Op::ImageQueryFormat => {
                self.format_query(instruction, "get_image_channel_data_type", FIRST_CHANNEL_TYPE)?
            }
            Op::ImageQueryLevels | Op::ImageQuerySamples => Value::number(&self.result_type(instruction)?, 1),
            _ => return Ok(None),
        }))
    }

    /// The image of the first operand, then its sampler if it has one.
    fn image_and_sampler(&mut self, instruction: &Instruction) -> Result<Vec<Argument>> {
        let operand = self.operand(instruction, 0)?;
        let parts = match operand.ty {
            Type::SampledImage(kind) => vec![
                emit!(self, &Type::Image(kind), "extractvalue {operand}, 0"),
                emit!(self, &Type::Sampler, "extractvalue {operand}, 1"),
            ],
            _ => vec![operand],
        };
        Ok(parts.iter().map(Argument::signed).collect())
    }

    /// The arguments up to the coordinates, of which OpenCL C takes four in the place of three.
    fn image_position(&mut self, instruction: &Instruction) -> Result<(Image, Vec<Argument>)> {
        let mut arguments = self.image_and_sampler(instruction)?;
        let kind = kind(&arguments[0].value)?;
        let length = (kind.dimensions + u32::from(kind.arrayed)).next_power_of_two();
        arguments.push(Argument::signed(&self.with_component_count(&self.operand(instruction, 1)?, length)));
        Ok((kind, arguments))
    }

    fn read_image(&mut self, instruction: &Instruction) -> Result<Value> {
        let (ty, (kind, arguments)) = (self.result_type(instruction)?, self.image_position(instruction)?);
        let name = format!("read_image{}", suffix(&ty, instruction.optional(2)));
        let texel = self.built_in(&name, &ty.scalar().times(texel_components(kind)), &arguments)?;
        Ok(self.with_component_count(&texel, ty.component_count()))
    }

    fn write_image(&mut self, instruction: &Instruction) -> Result<Value> {
        let (texel, (kind, mut arguments)) = (self.operand(instruction, 2)?, self.image_position(instruction)?);
        let suffix = suffix(&texel.ty, instruction.optional(3));
        arguments.push(Argument::new(&self.with_component_count(&texel, texel_components(kind)), suffix != "ui"));
        self.built_in(&format!("write_image{suffix}"), &Type::Void, &arguments)
    }

    fn image_size(&mut self, instruction: &Instruction) -> Result<Value> {
        let (image, ty) = (self.operand(instruction, 0)?, self.result_type(instruction)?);
        let kind = kind(&image)?;
        let extents =
            ["width", "height", "depth"].map(|name| (name, Type::INT)).into_iter().take(kind.dimensions as usize);
        let mut components = Vec::new();
        for (name, result) in extents.chain(kind.arrayed.then_some(("array_size", Type::LONG))) {
            let extent = self.built_in(&format!("get_image_{name}"), &result, &[Argument::signed(&image)])?;
            components.push(self.resize(&extent, ty.scalar(), false));
        }
        Ok(self.assemble(&ty, &components))
    }

    fn format_query(&mut self, instruction: &Instruction, name: &str, first: u64) -> Result<Value> {
        let code = self.built_in(name, &Type::INT, &[Argument::signed(&self.operand(instruction, 0)?)])?;
        let index = self.with_number("sub", &code, first);
        Ok(self.resize(&index, &self.result_type(instruction)?, false))
    }
}
