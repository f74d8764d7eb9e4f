//! The options of `clBuildProgram`, `clCompileProgram` and `clLinkProgram`.

use crate::failure::{Result, invalid_options};
use softwarp_abi::protocol::Stage;
use softwarp_llvm::FastMath;

#[derive(Debug, Default, PartialEq)]
pub struct Options {
    /// For clang, in the application's order.
    pub clang: Vec<String>,
    /// From `-cl-std`, as `__OPENCL_C_VERSION__` gives it.
    pub c_version: Option<u32>,
    pub debug: bool,
    pub uniform_groups: bool,
    pub unoptimized: bool,
    pub flush_denormals: bool,
    pub strict_aliasing: bool,
    pub fast_math: FastMath,
}

#[derive(Clone, Copy)]
enum Effect {
    Nothing,
    Clang,
    /// Goes to clang too.
    FastMath(FastMath),
    Debug,
    UniformGroups,
    Unoptimized,
    FlushDenormals,
    StrictAliasing(bool),
}

const COMPILING: &[Stage] = &[Stage::Build, Stage::Compile];
const LINKING: &[Stage] = &[Stage::Link];
const ALWAYS: &[Stage] = &[Stage::Build, Stage::Compile, Stage::Link];

const FINITE: FastMath = FastMath::NO_NANS.union(FastMath::NO_INFINITIES);
const UNSAFE: FastMath = FastMath::all().difference(FINITE);

const FLAGS: &[(&str, &[Stage], Effect)] = &[
    ("-cl-single-precision-constant", COMPILING, Effect::Clang),
    ("-cl-denorms-are-zero", ALWAYS, Effect::FlushDenormals),
    ("-cl-fp32-correctly-rounded-divide-sqrt", COMPILING, Effect::Clang),
    ("-cl-opt-disable", COMPILING, Effect::Unoptimized),
    ("-cl-strict-aliasing", COMPILING, Effect::StrictAliasing(true)),
    ("-cl-uniform-work-group-size", COMPILING, Effect::UniformGroups),
    ("-cl-no-subgroup-ifp", ALWAYS, Effect::Nothing),
    ("-cl-mad-enable", COMPILING, Effect::FastMath(FastMath::CONTRACT)),
    ("-cl-no-signed-zeros", ALWAYS, Effect::FastMath(FastMath::NO_SIGNED_ZEROS)),
    ("-cl-unsafe-math-optimizations", ALWAYS, Effect::FastMath(UNSAFE)),
    ("-cl-finite-math-only", ALWAYS, Effect::FastMath(FINITE)),
    ("-cl-fast-relaxed-math", ALWAYS, Effect::FastMath(FastMath::all())),
    ("-w", COMPILING, Effect::Clang),
    ("-cl-kernel-arg-info", COMPILING, Effect::Nothing),
    ("-g", ALWAYS, Effect::Debug),
    ("-create-library", LINKING, Effect::Nothing),
    ("-enable-link-options", LINKING, Effect::Nothing),
    ("-spir-std=1.2", COMPILING, Effect::Nothing),
    ("-spir-std=2.0", COMPILING, Effect::Nothing),
    // Not in the specification, but other platforms take them and so programs pass them.
    ("-O0", COMPILING, Effect::Nothing),
    ("-O1", COMPILING, Effect::Nothing),
    ("-O2", COMPILING, Effect::Nothing),
    ("-O3", COMPILING, Effect::Nothing),
    ("-fno-strict-aliasing", COMPILING, Effect::StrictAliasing(false)),
    ("-fstrict-aliasing", COMPILING, Effect::StrictAliasing(true)),
];

/// The options whose value is attached or is the next word.
const WITH_VALUE: &[&str] = &["-D", "-U", "-I", "-x"];

const C_VERSIONS: &[(&str, u32)] = &[("CL1.0", 100), ("CL1.1", 110), ("CL1.2", 120), ("CL2.0", 200), ("CL3.0", 300)];

impl Options {
    pub fn parse(text: &str, stage: Stage) -> Result<Self> {
        let words = crate::words::split(text).ok_or_else(|| invalid_options("the options have an unclosed quote"))?;
        if words.iter().any(|word| word == "-enable-link-options") && !words.iter().any(|w| w == "-create-library") {
            return Err(invalid_options("`-enable-link-options` needs `-create-library`"));
        }
        let mut options = Self::default();
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let stages = options.take(&word, &mut words)?;
            if !stages.contains(&stage) {
                let right = if stage == Stage::Link { "compiling" } else { "clLinkProgram" };
                return Err(invalid_options(format!("`{word}` is an option for {right} only")));
            }
        }
        Ok(options)
    }

    /// Whether built-ins may be less accurate.
    pub fn relaxed_math(&self) -> bool {
        self.fast_math.contains(FastMath::APPROXIMATE_FUNCTIONS)
    }

    /// Gives the stages at which the option is valid.
    fn take(&mut self, word: &str, rest: &mut impl Iterator<Item = String>) -> Result<&'static [Stage]> {
        if let Some(&(_, stages, effect)) = FLAGS.iter().find(|(name, ..)| *name == word) {
            self.apply(word, effect);
            return Ok(stages);
        }
        if let Some((name, attached)) = WITH_VALUE.iter().find_map(|&name| Some((name, word.strip_prefix(name)?))) {
            let value = if attached.is_empty() { rest.next() } else { Some(attached.into()) };
            match (name, value.ok_or_else(|| invalid_options(format!("`{name}` needs a value")))?) {
                ("-x", language) if language == "spir" => {}
                ("-x", language) => return Err(invalid_options(format!("`-x` takes `spir`, not `{language}`"))),
                (_, value) => self.clang.extend([name.into(), value]),
            }
        } else if let Some(name) = word.strip_prefix("-cl-std=") {
            let known = C_VERSIONS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
            let unknown = || invalid_options(format!("`-cl-std` takes CL1.1, CL1.2, CL2.0 or CL3.0, not `{name}`"));
            self.c_version = Some(known.ok_or_else(unknown)?.1);
        } else if word.starts_with("-W") && !word.contains(',') {
            self.clang.push(word.into());
        } else {
            return Err(invalid_options(format!("unknown option `{word}`")));
        }
        Ok(COMPILING)
    }

    fn apply(&mut self, word: &str, effect: Effect) {
        match effect {
            Effect::Nothing => {}
            Effect::Clang => self.clang.push(word.into()),
            Effect::FastMath(flags) => {
                self.fast_math |= flags;
                self.clang.push(word.into());
            }
            Effect::Debug => self.debug = true,
            Effect::UniformGroups => self.uniform_groups = true,
            Effect::Unoptimized => self.unoptimized = true,
            Effect::FlushDenormals => self.flush_denormals = true,
            Effect::StrictAliasing(strict) => self.strict_aliasing = strict,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzzed_options_give_clang_only_what_is_known() {
        let samples = [
            r#"-DA=1 -D "B C=\"d\"" -I 'my folder' -Ux -cl-std=CL3.0 -w -Werror -g"#,
            "-x spir -spir-std=1.2 -cl-fast-relaxed-math -O2 -fno-strict-aliasing",
            "-create-library -enable-link-options -cl-denorms-are-zero",
        ];
        softwarp_fuzz::texts(&samples, |text| {
            let Some(options) = ALWAYS.iter().find_map(|&stage| Options::parse(text, stage).ok()) else { return false };
            let mut words = options.clang.iter().map(String::as_str);
            while let Some(word) = words.next() {
                let is_flag = FLAGS.iter().any(|flag| flag.0 == word);
                let is_warning = word.starts_with("-W") && !word.contains(',');
                assert!(is_flag || is_warning || WITH_VALUE.contains(&word) && words.next().is_some(), "{word}");
            }
            true
        });
    }
}
