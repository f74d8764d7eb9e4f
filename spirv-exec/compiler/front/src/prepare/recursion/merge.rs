//! Makes one function of several that call each other. Its last parameter says which of them is meant.

use softwarp_llvm::{Builder, Type, Value};

/// Shares parameters and results between functions: each takes the first free place that has its type.
#[derive(Default)]
struct Places<'m>(Vec<Type<'m>>);

impl<'m> Places<'m> {
    fn assign(&mut self, types: impl IntoIterator<Item = Type<'m>>) -> Vec<usize> {
        let mut taken = Vec::new();
        for ty in types {
            let free = (0..self.0.len()).find(|place| self.0[*place] == ty && !taken.contains(place));
            taken.push(free.unwrap_or_else(|| {
                self.0.push(ty);
                self.0.len() - 1
            }));
        }
        taken
    }
}

struct Member<'m> {
    function: Value<'m>,
    selector: u64,
    parameters: Vec<usize>,
    /// A field of the merged function's result.
    result: Option<usize>,
}

/// Afterwards nothing calls the members.
pub fn merge<'m>(functions: &[Value<'m>]) -> Value<'m> {
    let module = functions[0].module();
    let (mut parameters, mut results) = (Places::default(), Places::default());
    let members = Vec::from_iter((0..).zip(functions).map(|(selector, &function)| Member {
        function,
        selector,
        parameters: parameters.assign(function.parameters().map(Value::ty)),
        result: results.assign(Some(function.result_type()).filter(|ty| !ty.is_void())).pop(),
    }));
    parameters.0.push(module.integer_type(32));
    let merged = module.add_function(&functions[0].name(), module.struct_type(&results.0).function(&parameters.0));
    for member in &members {
        member.function.call_sites().into_iter().for_each(|call| redirect(call, member, merged));
    }

    let start = merged.add_block();
    merged.internalize();
    let calls = Vec::from_iter(members.iter().map(|member| add_case(merged, member)));
    let cases = Vec::from_iter(members.iter().zip(&calls).map(|(member, call)| (member.selector, call.block())));
    let selector = merged.parameter(merged.parameter_count() - 1);
    Builder::at_end(start).end_with_switch(selector, &cases[1..], cases[0].1);
    for call in calls {
        call.inline().expect("the linker has refused what cannot be inlined");
    }
    merged
}

fn redirect<'m>(call: Value<'m>, member: &Member<'m>, merged: Value<'m>) {
    let builder = Builder::before(call);
    let mut arguments = Vec::from_iter(merged.parameters().map(|parameter| parameter.ty().poison()));
    for (argument, &place) in call.operands().into_iter().zip(&member.parameters) {
        arguments[place] = argument;
    }
    arguments[merged.parameter_count() - 1] = merged.module().integer_type(32).constant(member.selector);
    let results = builder.call(merged, &arguments);
    if let Some(field) = member.result {
        call.replace_uses(builder.extract_field(results, field));
    }
    call.erase();
}

/// Adds a block that calls the member and returns, and gives the call.
fn add_case<'m>(merged: Value<'m>, member: &Member<'m>) -> Value<'m> {
    let builder = Builder::at_end(merged.add_block());
    let arguments = Vec::from_iter(member.parameters.iter().map(|&place| merged.parameter(place)));
    let (call, mut results) = (builder.call(member.function, &arguments), merged.result_type().zero());
    if let Some(field) = member.result {
        results = builder.insert_field(results, call, field);
    }
    builder.end_with_return(Some(results));
    call
}
