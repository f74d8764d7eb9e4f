//! Runs a case in each way, and compares the buffers. An error starts with its kind and a colon.

mod interpreted;
mod native;
mod peer;

use crate::Case;
use crate::case::BUFFERS;
use anyhow::{Context, Result, bail};
use softwarp_abi::variant::{Isa, Plan};
use softwarp_engine::{Engine, Settings};
use std::sync::Arc;

type Buffers = Vec<Vec<u8>>;

pub struct Judge {
    engine: Arc<Engine>,
    peer: Option<peer::Peer>,
}

impl Judge {
    /// The engine follows the `SOFTWARP_*` variables, but keeps no cache. Only a peer runs under a tool.
    pub fn new(peer: Option<&str>) -> Result<Self> {
        let engine = Engine::new(Settings { cache: false, profile: None, check: None, ..Settings::from_env()? })?;
        Ok(Self { engine, peer: peer.map(peer::Peer::find).transpose()? })
    }

    /// Compiles for any instruction set, whether or not this CPU has it.
    pub fn plan(&self, case: &Case, isa: Isa) -> Result<Plan> {
        native::Compiled::new(&self.engine, case)?.plan(isa)
    }

    pub fn check(&self, case: &Case) -> Result<()> {
        let compiled = native::Compiled::new(&self.engine, case)?;
        let expected = interpreted::run(&compiled, &case.setup).context("interpreter")?;
        agree(&compiled.run(&case.setup).context("launch")?, &expected).context("compiled code differs")?;
        if let Some(peer) = &self.peer {
            agree(&peer.run(case).context("peer")?, &expected).context("peer differs")?;
        }
        Ok(())
    }
}

fn agree(found: &Buffers, expected: &Buffers) -> Result<()> {
    for ((found, expected), (name, _)) in found.iter().zip(expected).zip(BUFFERS).filter(|((a, b), _)| a != b) {
        let words = |bytes: &[u8]| bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect::<Vec<_>>();
        let wrong: Vec<_> =
            words(found).into_iter().zip(words(expected)).enumerate().filter(|(_, (a, b))| a != b).collect();
        if let [(index, (found, expected)), ..] = wrong[..] {
            bail!(
                "{} words of `{name}`; word {index} is {found:#x}, and {expected:#x} in the interpreter",
                wrong.len()
            );
        }
    }
    Ok(())
}
