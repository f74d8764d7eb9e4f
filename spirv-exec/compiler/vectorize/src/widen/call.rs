//! Functions that were not inlined, and calls to the host. A function takes one row, with its mask, and every
//! argument and result is a vector; an outlined loop takes one lane, and scalars.

use crate::asm::{List, Ty, Val, ins, put};
use crate::widener::{Carried, Widener};
use softwarp_abi::launch::{Service, Worker};
use softwarp_abi::tool::Tool;
use softwarp_abi::variant::{Remark, RemarkKind};
use softwarp_ir::analysis::Schedule;
use softwarp_ir::{Function, FunctionId, Type, Value};
use std::collections::BTreeSet;
use std::mem::offset_of;

/// The type in which a value crosses a call. LLVM's x86 calling conventions fail on `<1 x i1>`.
fn passed(ty: Ty) -> Ty {
    if ty == Ty::BOOL.times(1) { ty.of(Type::I32) } else { ty }
}

fn tuple_of(types: &[Ty]) -> String {
    format!("{{{}}}", List(&Vec::from_iter(types.iter().copied().map(passed))))
}

impl Widener<'_> {
    /// Converts to or from the type that [`passed`] gives.
    fn across_call(&mut self, value: Val, ty: Ty) -> Val {
        if value.ty == ty { value } else { self.asm.resize(value, ty.element, true) }
    }

    fn result_types(&self, function: &Function) -> Vec<Ty> {
        function.results.iter().map(|&ty| self.vector_ty(ty)).collect()
    }

    pub fn write_function(mut self, id: FunctionId) -> (String, BTreeSet<Remark>) {
        let (facts, function) = (self.facts, self.facts.function);
        self.frame.private = self.asm.register(Ty::I64);
        let mut registers = vec![self.frame.launch, self.frame.worker, self.frame.private];
        let mut receive = |this: &mut Self, ty| {
            let register = this.asm.register(passed(ty));
            registers.push(register);
            this.across_call(register, ty)
        };
        let (mask_ty, is_by_lane) = (self.vector_ty(Type::Bool), self.unit.by_lane.contains(&id));
        let mask = receive(&mut self, mask_ty);
        for parameter in &function.parameters {
            let ty = if is_by_lane { Ty::holding(parameter.ty) } else { self.vector_ty(parameter.ty) };
            let value = receive(&mut self, ty);
            self.parameters.push(value);
        }
        let schedule = Schedule::new(function, facts.order, &facts.shapes.divergent, Function::START, |_| false);
        self.run(
            &schedule,
            Function::START,
            &[if is_by_lane { mask.ty.constant(-1) } else { mask }],
            |_| {},
            &mut |_, _, _| {},
        );

        let results = self.result_types(function);
        let results_ty = tuple_of(&results);
        let mut tuple = Ty::BOOL.undefined();
        for index in 0..results.len() {
            let cell = self.cell(Carried::Result(index));
            let result = self.asm.get(cell);
            let result = self.across_call(result, passed(result.ty));
            tuple = ins!(self.asm, Ty::BOOL, "insertvalue {results_ty} {tuple:#}, {result}, {index}");
        }
        put!(self.asm, "ret {results_ty} {tuple:#}");
        self.asm.start(self.cancelled.0);
        put!(self.asm, "ret {results_ty} zeroinitializer");
        let inlining = if is_by_lane { "alwaysinline" } else { "noinline" };
        self.finish(format_args!("internal fastcc {results_ty} @{id}({}) {inlining}", List(&registers)))
    }

    pub fn call(&mut self, call: Value, callee: FunctionId, arguments: &[Value]) {
        let types = self.result_types(&self.unit.kernel.functions[callee]);
        for row in 0..self.layout.rows {
            let active = self.active(true, row);
            let run = |this: &mut Self| {
                if this.unit.by_lane.contains(&callee) {
                    return this.call_by_lane(callee, arguments, &types, row);
                }
                let vectors = this.vectors(arguments, row);
                this.invoke(callee, row, active.mask, &vectors, &types)
            };
            let results = self.mostly(active.any, run, |_| types.iter().map(|ty| ty.constant(0)).collect());
            self.parts.insert((call, row), results);
        }
        self.poll();
    }

    fn invoke(&mut self, callee: FunctionId, row: u32, mask: Val, arguments: &[Val], types: &[Ty]) -> Vec<Val> {
        let list = [&[self.frame.launch, self.frame.worker, self.row_private(row), mask], arguments].concat();
        let list = Vec::from_iter(list.into_iter().map(|value| self.across_call(value, passed(value.ty))));
        let results_ty = tuple_of(types);
        let tuple = ins!(self.asm, Ty::BOOL, "call fastcc {results_ty} @{callee}({})", List(&list));
        let result = |(index, &ty)| {
            let value = ins!(self.asm, passed(ty), "extractvalue {results_ty} {tuple:#}, {index}");
            self.across_call(value, ty)
        };
        types.iter().enumerate().map(result).collect()
    }

    fn call_by_lane(&mut self, callee: FunctionId, arguments: &[Value], types: &[Ty], row: u32) -> Vec<Val> {
        self.remark(RemarkKind::Scalar);
        let arguments: Vec<_> = arguments.iter().map(|&argument| self.spill_value(argument, row)).collect();
        let results: Vec<_> = types.iter().map(|&ty| self.lane_array(ty)).collect();
        let (types, alone): (Vec<_>, _) =
            (types.iter().map(|ty| ty.times(1)).collect(), self.vector_ty(Type::Bool).times(1));
        self.each_lane(self.masks[row as usize], |this, lane| {
            let scalars: Vec<_> = arguments.iter().map(|&argument| this.pick(argument, lane)).collect();
            for (result, &array) in
                this.invoke(callee, row, alone.constant(-1), &scalars, &types).into_iter().zip(&results)
            {
                let scalar = this.asm.lane(result, 0);
                this.put(array, lane, scalar);
            }
        });
        results.into_iter().map(|array| self.reload(array)).collect()
    }

    /// Gives the results of all rows.
    pub fn host(&mut self, service: Service, operands: &[Value]) -> Val {
        let site = |operand: Value| self.facts.function.signed_constant(operand).unwrap_or(0) as u32;
        let (number, operands) = match (service, operands) {
            (Service::Tool, [first, rest @ ..]) => (service as u32 + site(*first), rest),
            _ => (service as u32, operands),
        };
        let ty = Ty::I64.times(self.layout.width());
        let words = self.scratch(ty.bytes() * operands.len().max(1) as u64);
        for (index, &operand) in (0..).zip(operands) {
            let whole = self.whole(operand);
            let whole = if self.facts.function.ty(operand) == Type::Bool { self.truths(whole) } else { whole };
            let (wide, pointer) =
                (self.asm.resize(whole, Type::I64, false), self.asm.pointer_plus(words, index * ty.bytes()));
            self.asm.store(wide, pointer, 8);
        }
        let mask = self.whole_mask();
        let (active, worker) = (self.bits(mask), self.frame.worker);
        let serve = self.asm.field(Ty::PTR, worker, offset_of!(Worker, serve));
        // The profiler rarely calls, so registers should be saved only when it does.
        let cold = if self.cold || matches!(self.unit.options.tool, Some(Tool::Profile { .. })) { " cold" } else { "" };
        put!(self.asm, "call void {serve:#}({worker}, i32 {number}, {active}, i32 {}, {words}){cold}", ty.lanes);
        self.asm.load(ty, words, 8)
    }
}
