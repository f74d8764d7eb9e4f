//! Compiles OpenCL C.

mod files;

pub use files::FilesRead;

use crate::failure::{Result, invalid_options, rejected};
use crate::options::Options;
use files::{MAIN_NAME, PRELUDE_NAME, SourceFiles};
use softwarp_abi::protocol::{Failure, FailureKind, Language};
use softwarp_llvm::{Context, FastMath, Module, run_clang};
use std::ffi::CString;

const DEFAULT_C_VERSION: u32 = 120;

const FIXED_ARGUMENTS: &[&str] = &[
    "-triple=spir64-unknown-unknown",
    "-xcl",
    // No pass runs. This only makes clang record types and lifetimes, and define `inline` functions.
    "-O2",
    // An undefined value must not make the code that passes it unreachable.
    "-no-enable-noundef-analysis",
    // Even where types count, programs were written for compilers that let any two pointer types alias.
    "-no-pointer-tbaa",
    "-fdeclare-opencl-builtins",
    "-cl-kernel-arg-info",
    "-fno-builtin",
    "-nostdsysteminc",
    "-nobuiltininc",
    "-fdebug-compilation-dir=.",
    "-ferror-limit",
    "50",
    "-fbracket-depth",
    "4096",
    "-U__IMAGE_SUPPORT__",
    "-I.",
    "-include",
    PRELUDE_NAME,
];

/// Clang once only warned of these, and kernels written for other platforms rely on that.
const TOLERATED: [&str; 3] = ["incompatible-pointer-types", "int-conversion", "implicit-int"];

pub struct Source<'a> {
    pub text: &'a [u8],
    pub headers: Vec<(&'a str, &'a [u8])>,
}

/// Gives the module and the warnings.
pub fn compile<'c>(
    context: &'c Context,
    source: &Source,
    options: &Options,
    language: &Language,
    read: &mut FilesRead,
) -> Result<(Module<'c>, String)> {
    let arguments = arguments(options, language)?.into_iter().map(CString::new);
    let arguments = arguments.collect::<std::result::Result<Vec<_>, _>>().map_err(invalid_options)?;
    match run_clang(context, &arguments, &mut SourceFiles::new(source, read)) {
        (Some(module), log) => Ok((module, log)),
        (None, log) => Err(Failure { kind: FailureKind::Rejected, log }),
    }
}

fn arguments(options: &Options, language: &Language) -> Result<Vec<String>> {
    let version = options.c_version.unwrap_or(DEFAULT_C_VERSION);
    let dotted = |version: u32| format!("{}.{}", version / 100, version / 10 % 10);
    if version > language.c_version {
        let (asked, newest) = (dotted(version), dotted(language.c_version));
        return Err(rejected(format!("OpenCL C {asked} was asked for, but the device's newest is {newest}")));
    }
    let contraction = if options.fast_math.contains(FastMath::CONTRACT) { "fast" } else { "on" };
    let mut arguments: Vec<String> = FIXED_ARGUMENTS.iter().map(|&argument| argument.into()).collect();
    arguments.extend([
        format!("-cl-std=CL{}", dotted(version)),
        format!("-ffp-contract={contraction}"),
        format!("-debug-info-kind={}", if options.debug { "standalone" } else { "line-tables-only" }),
        format!("-D__OPENCL_VERSION__={}", language.device_version),
    ]);
    if !options.strict_aliasing {
        arguments.push("-relaxed-aliasing".into());
    }
    arguments.extend(feature_arguments(language, version));
    if !options.clang.iter().any(|option| option == "-Werror") {
        arguments.extend(TOLERATED.map(|warning| format!("-Wno-error={warning}")));
    }
    arguments.extend(options.clang.iter().cloned());
    arguments.push(MAIN_NAME.into());
    Ok(arguments)
}

/// Clang defines macros only for the extensions that it knows, so all are defined here too.
fn feature_arguments(language: &Language, version: u32) -> Vec<String> {
    let features = || language.features.iter().map(String::as_str);
    let enabled = features().fold(String::from("-cl-ext=-all"), |list, feature| list + ",+" + feature);
    let images = features().any(|feature| feature == "__opencl_c_images").then_some("__IMAGE_SUPPORT__");
    let macros = features().filter(|feature| version >= 200 || !feature.starts_with("__opencl_c_")).chain(images);
    macros.map(|name| format!("-D{name}=1")).chain([enabled]).collect()
}
