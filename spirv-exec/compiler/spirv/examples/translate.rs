//! Prints a SPIR-V file as LLVM assembly.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: translate FILE.spv")?;
    print!("{}", softwarp_spirv::translate(&std::fs::read(path)?, &[])?);
    Ok(())
}
