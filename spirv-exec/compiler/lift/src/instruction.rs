//! Instructions that compute a value, and constant expressions.

use crate::builder::Builder;
use crate::function::FunctionLifter;
use crate::integer::Int;
use crate::slots::{Scalars, container, integer_bits, is_natural, member_start, slots};
use crate::{Result, unsupported};
use smallvec::{SmallVec, smallvec};
use softwarp_ir::{BinaryOp, Flags, Op, Predicate, Type, UnaryOp, Value};
use softwarp_llvm::{self as llvm, FastMath, IntPredicate, Opcode, RealPredicate, TypeKind};

/// One element of each operand.
pub type Elements<'a> = [&'a [Value]];

pub fn flags(instruction: llvm::Value) -> Flags {
    const UNSAFE_MATH: FastMath = FastMath::REASSOCIATE
        .union(FastMath::APPROXIMATE_FUNCTIONS)
        .union(FastMath::RECIPROCAL)
        .union(FastMath::NO_SIGNED_ZEROS);
    let fast_math = instruction.fast_math();
    let may_contract = fast_math.contains(FastMath::CONTRACT);
    // `APPROXIMATE` permits contraction too, which a pragma may have forbidden.
    let can_be_fused = matches!(instruction.opcode(), Some(Opcode::LLVMFAdd | Opcode::LLVMFSub | Opcode::LLVMFMul));
    let may_approximate = fast_math.contains(UNSAFE_MATH) && (may_contract || !can_be_fused);
    [
        (instruction.has_no_signed_wrap(), Flags::NO_SIGNED_WRAP),
        (instruction.has_no_unsigned_wrap(), Flags::NO_UNSIGNED_WRAP),
        (may_contract, Flags::CONTRACT),
        (may_approximate, Flags::APPROXIMATE),
        (fast_math.contains(FastMath::NO_NANS), Flags::NO_NANS),
    ]
    .into_iter()
    .fold(Flags::empty(), |all, (holds, flag)| if holds { all | flag } else { all })
}

fn binary_op(opcode: Opcode) -> Option<BinaryOp> {
    use {BinaryOp::*, Opcode::*};
    const OPS: [(Opcode, BinaryOp); 17] = [
        (LLVMAdd, Add),
        (LLVMSub, Sub),
        (LLVMMul, Mul),
        (LLVMUDiv, UDiv),
        (LLVMSDiv, SDiv),
        (LLVMURem, URem),
        (LLVMSRem, SRem),
        (LLVMAnd, And),
        (LLVMOr, Or),
        (LLVMXor, Xor),
        (LLVMShl, Shl),
        (LLVMLShr, LShr),
        (LLVMAShr, AShr),
        (LLVMFAdd, FAdd),
        (LLVMFSub, FSub),
        (LLVMFMul, FMul),
        (LLVMFDiv, FDiv),
    ];
    OPS.iter().find(|row| row.0 == opcode).map(|row| row.1)
}

fn int_predicate(predicate: IntPredicate) -> Predicate {
    use Predicate::*;
    // In LLVM's order.
    [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle][predicate as usize - IntPredicate::LLVMIntEQ as usize]
}

/// None for the two that ignore their operands.
fn real_predicate(predicate: RealPredicate) -> Option<Predicate> {
    use Predicate::*;
    let all = [Foeq, Fogt, Foge, Folt, Fole, Fone, Ford, Funo, Fueq, Fugt, Fuge, Fult, Fule, Fune];
    all.get((predicate as usize).checked_sub(1)?).copied()
}

impl<'m> FunctionLifter<'_, 'm> {
    pub fn operation(&mut self, value: llvm::Value<'m>) -> Result<Scalars> {
        use Opcode::*;
        let (operands, flags) = (value.operands(), flags(value));
        let opcode = value.operator().unwrap_or(LLVMUserOp1);
        if let Some(op) = binary_op(opcode) {
            return self.binary(value, op, flags);
        }
        match opcode {
            LLVMCall => self.call(value),
            LLVMGetElementPtr => self.element_address(value),
            LLVMLoad | LLVMStore | LLVMAtomicRMW | LLVMAtomicCmpXchg | LLVMFence => self.memory(value, opcode),
            LLVMFreeze => self.scalars(operands[0]),
            LLVMFNeg => self.map(&operands, |code, x| Ok(code.same_type(Op::Unary(UnaryOp::FNeg, x[0][0]), flags))),
            LLVMICmp | LLVMFCmp => self.compare(value, opcode, flags),
            LLVMSelect => self.select(&operands),
            LLVMBitCast => {
                let scalars = self.scalars(operands[0])?;
                Ok(self.code.repack(&scalars, &slots(operands[0].ty())?, 0, &slots(value.ty())?))
            }
            LLVMTrunc | LLVMZExt | LLVMSExt | LLVMFPToUI | LLVMFPToSI | LLVMUIToFP | LLVMSIToFP | LLVMFPTrunc
            | LLVMFPExt | LLVMPtrToInt | LLVMPtrToAddr | LLVMIntToPtr | LLVMAddrSpaceCast => {
                self.map(&operands, |code, x| code.convert(value, opcode, x[0], flags))
            }
            LLVMExtractElement => self.extract_element(operands[0], operands[1]),
            LLVMInsertElement => self.insert_element(operands[0], operands[1], operands[2]),
            LLVMShuffleVector => self.shuffle(value),
            LLVMExtractValue => {
                let start = member_start(operands[0].ty(), &value.indices())?;
                Ok(self.scalars(operands[0])?[start..][..slots(value.ty())?.len()].into())
            }
            LLVMInsertValue => {
                let (mut whole, member) = (self.scalars(operands[0])?, self.scalars(operands[1])?);
                whole[member_start(value.ty(), &value.indices())?..][..member.len()].copy_from_slice(&member);
                Ok(whole)
            }
            _ => unsupported(format_args!("the instruction `{value}`")),
        }
    }

    /// Applies `each` to the operands element by element. An operand that is no vector serves every element.
    pub fn map(
        &mut self,
        operands: &[llvm::Value<'m>],
        mut each: impl FnMut(&mut Builder, &Elements) -> Result<Scalars>,
    ) -> Result<Scalars> {
        let mut lifted = SmallVec::<[_; 3]>::new();
        for &operand in operands {
            lifted.push((self.scalars(operand)?, operand.ty().components() as usize));
        }
        let mut results = Scalars::new();
        for index in 0..lifted.iter().map(|&(_, count)| count).max().unwrap_or(1) {
            let elements = lifted.iter().map(|(scalars, count)| {
                let size = scalars.len() / count;
                &scalars[index % count * size..][..size]
            });
            results.extend(each(&mut self.code, &elements.collect::<SmallVec<[_; 3]>>())?);
        }
        Ok(results)
    }

    fn binary(&mut self, value: llvm::Value<'m>, op: BinaryOp, flags: Flags) -> Result<Scalars> {
        if let TypeKind::Integer(bits) = value.ty().scalar().kind()
            && !is_natural(bits)
        {
            return self.map(&value.operands(), |code, x| {
                Ok(code.int_binary(op, &Int::new(x[0], bits), &Int::new(x[1], bits)).limbs)
            });
        }
        // Without common bits nothing carries, and the analysis of addresses follows sums.
        let (op, flags) = match value.is_disjoint_or() {
            true => (BinaryOp::Add, Flags::NO_SIGNED_WRAP | Flags::NO_UNSIGNED_WRAP),
            false => (op, flags),
        };
        self.map(&value.operands(), |code, x| Ok(code.same_type(Op::Binary(op, x[0][0], x[1][0]), flags)))
    }

    fn compare(&mut self, value: llvm::Value<'m>, opcode: Opcode, flags: Flags) -> Result<Scalars> {
        let operands = value.operands();
        self.map(&operands, |code, x| {
            Ok(smallvec![if opcode == Opcode::LLVMICmp {
                let bits = integer_bits(operands[0].ty())?;
                code.int_compare(int_predicate(value.int_predicate()), &Int::new(x[0], bits), &Int::new(x[1], bits))
            } else if let Some(predicate) = real_predicate(value.real_predicate()) {
                code.emit_with(Op::Compare(predicate, x[0][0], x[1][0]), Type::Bool, flags)
            } else {
                code.constant(Type::Bool, (value.real_predicate() == RealPredicate::LLVMRealPredicateTrue).into())
            }])
        })
    }

    /// LLVM writes `&&` and `||` as selections to hold back poison, which the kernel IR does not have.
    fn select(&mut self, operands: &[llvm::Value<'m>]) -> Result<Scalars> {
        self.map(operands, |code, x| {
            let condition = x[0][0];
            let one = |(&yes, &no): (&Value, &Value)| match (code.ty(yes), code.as_constant(yes), code.as_constant(no))
            {
                (Type::Bool, _, Some(0)) => code.binary(BinaryOp::And, condition, yes),
                (Type::Bool, Some(1), _) => code.binary(BinaryOp::Or, condition, no),
                _ => code.select(condition, yes, no),
            };
            Ok(x[1].iter().zip(x[2]).map(one).collect())
        })
    }

    fn element_index(&mut self, index: llvm::Value<'m>) -> Result<Value> {
        let index = Int::new(&self.scalars(index)?, integer_bits(index.ty())?);
        Ok(self.code.int_resize(&index, container(index.bits.max(32)).bits(), false).limbs[0])
    }

    /// Halves the candidates with each bit of the index.
    fn extract_element(&mut self, vector: llvm::Value<'m>, index: llvm::Value<'m>) -> Result<Scalars> {
        let (scalars, index) = (self.scalars(vector)?, self.element_index(index)?);
        let mut candidates: Vec<Scalars> =
            scalars.chunks(scalars.len() / vector.ty().components() as usize).map(Scalars::from).collect();
        if let Some(index) = self.code.as_constant(index) {
            return Ok(candidates.swap_remove(index as usize % candidates.len()));
        }
        for step in 0..candidates.len().next_power_of_two().ilog2() {
            let bit = self.code.binary_with(BinaryOp::And, index, 1 << step);
            let odd = self.code.is_non_zero(bit);
            candidates =
                candidates.chunks(2).map(|pair| self.code.select_all(odd, &pair[pair.len() - 1], &pair[0])).collect();
        }
        Ok(candidates.swap_remove(0))
    }

    fn insert_element(
        &mut self,
        vector: llvm::Value<'m>,
        element: llvm::Value<'m>,
        index: llvm::Value<'m>,
    ) -> Result<Scalars> {
        let (mut scalars, element, index) = (self.scalars(vector)?, self.scalars(element)?, self.element_index(index)?);
        for (position, old) in scalars.chunks_mut(element.len()).enumerate() {
            let here = match self.code.as_constant(index) {
                Some(index) => self.code.constant(Type::Bool, (index == position as u64).into()),
                None => self.code.compare_with(Predicate::Eq, index, position as u64),
            };
            let new = self.code.select_all(here, &element, old);
            old.copy_from_slice(&new);
        }
        Ok(scalars)
    }

    fn shuffle(&mut self, shuffle: llvm::Value<'m>) -> Result<Scalars> {
        let (both, element) = (self.all_scalars(&shuffle.operands())?, slots(shuffle.ty().scalar())?);
        let mut scalars = Scalars::new();
        for choice in shuffle.shuffle_mask() {
            match choice {
                Some(index) => scalars.extend_from_slice(&both[index as usize * element.len()..][..element.len()]),
                None => scalars.extend(element.iter().map(|slot| self.code.leaf(Op::Unset, slot.ty))),
            }
        }
        Ok(scalars)
    }
}

impl Builder {
    /// Emits an operation whose result has the type of its first operand.
    pub fn same_type(&mut self, op: Op, flags: Flags) -> Scalars {
        let ty = self.ty(op.operands()[0]);
        smallvec![self.emit_with(op, ty, flags)]
    }
}
