//! Statements. Every loop counts up or down to a small bound.

use super::bounded::Bounded;
use super::idioms::Place;
use super::{Flow, Generator, Level, Writer, when};
use crate::markup::optional;
use crate::types::{INT, UINT};

pub const MAX_LOOPS: usize = 3;
/// No loop counter ever passes this.
pub const MAX_COUNTER: u64 = 12;
const MAX_DEPTH: u32 = 5;

impl Flow {
    /// Inside a construct that these statements leave.
    fn inside(&self, together: bool, exits: &[&str]) -> Self {
        let mut flow = Self { together, depth: self.depth + 1, ..self.clone() };
        flow.exits.retain(|exit| !exits.contains(&exit.0.as_str()));
        flow.exits.extend(exits.iter().map(|&exit| (exit.into(), together)));
        flow
    }
}

impl Generator {
    /// Statements until the budget is spent.
    pub fn body(&mut self, flow: &Flow, budget: i32) -> String {
        self.budget = budget;
        std::iter::from_fn(|| (self.budget > 0).then(|| self.statement(flow))).collect()
    }

    fn block(&mut self, flow: &Flow) -> String {
        let count = if self.budget > 0 { self.random.pick(&[1, 2, 2, 3, 4]).min(self.budget) } else { 1 };
        (0..count).map(|_| self.statement(flow)).collect()
    }

    fn statement(&mut self, flow: &Flow) -> String {
        self.budget -= 1;
        let (features, in_kernel) = (self.features, self.scope.is_kernel);
        let nests = self.budget > 0 && flow.depth < MAX_DEPTH;
        if let Some(idiom) = self.focus {
            if nests && idiom.place == Place::Anywhere && self.random.percent(60) {
                let around: [Writer; 3] = [Self::branch, Self::branch, Self::counted_loop];
                return optional(self.random.pick(&around)(self, flow) + "\n");
            }
            self.focus = None;
            return optional((idiom.write)(self) + "\n");
        }
        let loops = nests && features.loops && flow.loops < MAX_LOOPS;
        let writers: [(u32, Writer); 22] = [
            (16, Self::assign),
            (4, Self::write),
            (when(features.arrays || features.records, 5), Self::write),
            (when(features.arrays || features.records, 2), Self::copy),
            (when(features.reals || features.vectors, 6), Self::assign_object),
            (when(features.loops, 1), Self::walk),
            (when(self.helpers > 0 && flow.loops < MAX_LOOPS, 5), Self::call),
            (when(flow.depth > 0, 8 + 8 * flow.loops as u32), Self::leave),
            (when(in_kernel, 6), Self::output),
            (when(in_kernel, 1), Self::lone_output),
            (when(in_kernel && features.arrays && !features.portable, 1), Self::generic),
            (when(in_kernel && features.atomics, 6), Self::atomic),
            (when(in_kernel && features.sub_groups && flow.together, 25), Self::sub_group),
            (when(in_kernel && features.idioms && self.has_room_for_an_idiom(), 10), Self::any_idiom),
            (when(self.scope.has_tile && flow.together, 14), Self::barrier),
            (when(nests, 12), Self::branch),
            (when(nests, 2), Self::switch),
            (when(nests && features.gotos, 4), Self::labelled),
            (when(loops, 12), Self::counted_loop),
            (when(loops && in_kernel, 2), Self::strided_loop),
            (when(loops && features.gotos, 2), Self::goto_loop),
            (when(flow.depth == 0, 1), Self::leave),
        ];
        optional(self.random.weighted(&writers)(self, flow) + "\n")
    }

    fn assign(&mut self, flow: &Flow) -> String {
        let writable = |variable: &&(String, _, Level)| {
            variable.0.starts_with('v') && (flow.together || variable.2 > Level::Uniform)
        };
        let (name, ty, level) =
            self.random.pick(&self.scope.variables.iter().filter(writable).collect::<Vec<_>>()).clone();
        let level = if self.random.percent(25) { self.any_level().min(level) } else { level };
        let value = self.value(ty, level);
        match self.random.below(3) {
            0 => format!("{name} = {value};"),
            1 => format!("{name} = ({}){name} + {value};", ty.wrapping()),
            _ => format!("{name} = ({}){name} * 3 ^ {value};", ty.wrapping()),
        }
    }

    fn assign_object(&mut self, _: &Flow) -> String {
        let (number, depth, real) = (self.random.below(2), self.random.pick(&[1, 2]), self.real);
        match self.features.reals && (!self.features.vectors || self.random.percent(50)) {
            true => format!("r{number} = clamp({}, ({real})-9999, ({real})9999);", self.real(depth)),
            false => format!("q{number} = {};", self.vector(depth)),
        }
    }

    fn call(&mut self, _: &Flow) -> String {
        let [a, b] = [(); 2].map(|()| self.any_level()).map(|level| self.value(UINT, level));
        let array = if self.features.arrays { self.random.pick(&[", a0", ", a1"]) } else { "" };
        format!("v0 ^= helper{}(in, {a}, {b}{array});", self.random.below(self.helpers))
    }

    /// The level of a construct's conditions, and whether the group stays together inside it.
    fn control(&mut self, flow: &Flow) -> (Level, bool) {
        let wants_company = self.scope.has_tile || self.features.sub_groups;
        match flow.together && self.random.percent(if wants_company { 55 } else { 15 }) {
            true => (Level::Uniform, true),
            false => (self.any_level(), false),
        }
    }

    fn leave(&mut self, flow: &Flow) -> String {
        let open: Vec<_> = flow.exits.iter().filter(|exit| flow.together || !exit.1).collect();
        if open.is_empty() {
            return self.assign(flow);
        }
        // The inner constructs come last, and get more of the exits.
        let (exit, together) = open[self.random.below(open.len()).max(self.random.below(open.len()))];
        let level = if *together { Level::Uniform } else { self.any_level() };
        let last = if self.random.percent(40) {
            optional(self.assign(&flow.inside(*together, &[])) + "\n")
        } else {
            String::new()
        };
        format!("if ({}) {{\n{last}{exit}\n}}", self.condition(level, 1))
    }

    fn branch(&mut self, flow: &Flow) -> String {
        let (level, together) = self.control(flow);
        let (condition, inner) = (self.condition(level, 1), flow.inside(together, &[]));
        let yes = self.block(&inner);
        let no = if self.random.percent(45) {
            optional(format!("}} else {{\n{}", self.block(&inner)))
        } else {
            String::new()
        };
        format!("if ({condition}) {{\n{yes}{no}}}")
    }

    fn switch(&mut self, flow: &Flow) -> String {
        let (level, together) = self.control(flow);
        let (selector, inner) = (self.index(level, 6), flow.inside(together, &["break;"]));
        let mut labels = ["case 0", "case 1", "case 2", "case 3", "case 5", "default"];
        self.random.0.shuffle(&mut labels);
        let count = 2 + self.random.below(4);
        let arm = |label| {
            optional(format!(
                "{label}:;\n{}{}",
                self.statement(&inner),
                self.random.pick(&["break;\n", "break;\n", ""])
            ))
        };
        format!("switch ({selector}) {{\n{}}}", labels[..count].iter().map(arm).collect::<String>())
    }

    fn labelled(&mut self, flow: &Flow) -> String {
        let (label, (_, together)) = (self.fresh_number(), self.control(flow));
        let inner = flow.inside(together, &[&format!("goto after{label};")]);
        let (first, leave) = (self.block(&inner), optional(self.leave(&inner) + "\n"));
        format!("{first}{leave}{}after{label}:;", self.block(&inner))
    }

    /// Writes a loop's parts with its counter in scope.
    fn in_loop(
        &mut self,
        flow: Flow,
        counter: (Bounded, Level),
        write: impl FnOnce(&mut Self, &Flow) -> String,
    ) -> String {
        self.scope.terms.push(counter);
        let text = write(self, &Flow { loops: flow.loops + 1, ..flow });
        self.scope.terms.pop();
        text
    }

    fn counted_loop(&mut self, flow: &Flow) -> String {
        let ((level, together), i) = (self.control(flow), format!("i{}", flow.loops));
        let bound = if self.random.percent(20) {
            (2 + self.random.below(4)).to_string()
        } else {
            format!("(int){}", self.index(level, 7))
        };
        let start = if self.random.percent(70) { "0".into() } else { self.index(level, 3) };
        let also = if self.random.percent(20) { format!(" && {}", self.condition(level, 0)) } else { String::new() };
        let counter = (Bounded::new(&i, INT, 0, MAX_COUNTER), if together { Level::Uniform } else { Level::Steady });
        let body = self.in_loop(flow.inside(together, &["continue;", "break;"]), counter, Self::block);
        match self.random.below(7) {
            0 => format!("{i} = {start};\nwhile ({i}++ < {bound}{also}) {{\n{body}}}"),
            1 => format!("{i} = {start};\ndo {{\n{body}}} while (++{i} < {bound}{also});"),
            2 => format!("for ({i} = {bound}; {i} > 0{also}; {i}--) {{\n{body}}}"),
            3 => format!("for ({i} = {start}; {i} <= {bound}{also}; {i} += 2) {{\n{body}}}"),
            _ => format!("for ({i} = {start}; {i} < {bound}{also}; {i}++) {{\n{body}}}"),
        }
    }

    /// Shares some steps among all work-items.
    fn strided_loop(&mut self, flow: &Flow) -> String {
        let (j, ty, extra) = (format!("j{}", flow.loops), self.random.pick(&[INT, UINT]), self.random.0.u64(..6));
        let counter = (Bounded::new(&j, ty, 0, 2 * self.setup.global.iter().product::<u64>() + extra), Level::Varying);
        let body = self.in_loop(flow.inside(false, &["continue;", "break;"]), counter, Self::block);
        format!("for ({ty} {j} = id; {j} < 2 * total + {extra}; {j} += total) {{\n{body}}}")
    }

    /// A loop with two entries.
    fn goto_loop(&mut self, flow: &Flow) -> String {
        let (label, level, i) = (self.fresh_number(), self.any_level(), format!("i{}", flow.loops));
        let (enter, bound) = (self.condition(level, 0), self.index(level, 5));
        self.in_loop(flow.inside(false, &[]), (Bounded::new(&i, INT, 0, MAX_COUNTER), Level::Steady), |this, inner| {
            let (first, second) = (this.block(inner), this.block(inner));
            format!("{i} = 0;\nif ({enter}) goto middle{label};\ntop{label}:;\n{first}middle{label}:;\n{second}if (++{i} < {bound}) goto top{label};")
        })
    }
}
